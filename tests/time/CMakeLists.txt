if(CB_X86_64)
  cb_workload(time_loops loops.c OPTIONS -fno-tree-vectorize)
endif()
