add_executable(list_loops list_loops.c)
target_link_libraries(list_loops PRIVATE cb_symbolize)

cb_e2e_test(loops Compilers LessInformation Generated)
set_property(TEST loops.loops.Compilers loops.loops.LessInformation loops.loops.Generated
             APPEND PROPERTY ENVIRONMENT LIST_LOOPS=$<TARGET_FILE:list_loops>)
