add_executable(list_loops list_loops.c)
target_link_libraries(list_loops PRIVATE cb_symbolize)

cb_e2e_test(loops Compilers LessInformation Generated)
set_property(TEST loops.loops.Compilers loops.loops.LessInformation loops.loops.Generated
             APPEND PROPERTY ENVIRONMENT LIST_LOOPS=$<TARGET_FILE:list_loops>)

cb_workload(phases programs/phases.c OPTIONS -fno-unroll-loops)
cb_e2e_test(filters Simulated Sampled)
set_property(TEST loops.filters.Simulated loops.filters.Sampled APPEND PROPERTY
             ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/e2e:${PROJECT_SOURCE_DIR}/tests/sim)
