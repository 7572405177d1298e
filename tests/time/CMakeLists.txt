if(CB_X86_64)
  cb_workload(time_loops loops.c OPTIONS -I${PROJECT_SOURCE_DIR} -fno-tree-vectorize)
endif()
