# cb_unit_test(NAME LIBRARIES...) builds unit/test_NAME.c.
function(cb_unit_test name)
  add_executable(test_${name} ${PROJECT_SOURCE_DIR}/tests/unit/test_${name}.c)
  target_link_libraries(test_${name} PRIVATE ${ARGN} deps::cmocka)
  add_test(NAME unit.${name} COMMAND test_${name})
endfunction()

cb_unit_test(containers cb_base)
cb_unit_test(object_map cb_symbolize)
add_subdirectory(naming)
add_subdirectory(e2e)
