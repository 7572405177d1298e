cb_library(cb_sim)
target_link_libraries(cb_sim PUBLIC cb_machine cb_tracer PRIVATE m)

if(CB_X86_64)
  # Only these files may use the wider instructions; they are chosen at run time.
  set_source_files_properties(hierarchy/engine_batch.c hierarchy/engine_detail.c
                              hierarchy/x86_64/lru_avx2.c reuse/x86_64/kernels_avx2.c
                              PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi;-mbmi2")
  set_source_files_properties(hierarchy/x86_64/lru_avx512.c PROPERTIES COMPILE_OPTIONS -mavx512f)
  target_compile_options(cb_sim PRIVATE -mpopcnt -fno-tree-slp-vectorize)
endif()
