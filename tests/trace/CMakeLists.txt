# cb_trace_test(NAME SOURCES...) builds test_NAME.c, with any more sources.
function(cb_trace_test name)
  add_executable(test_trace_${name} test_${name}.c ${ARGN})
  target_link_libraries(test_trace_${name} PRIVATE cb_trace deps::cmocka)
  add_test(NAME trace.${name} COMMAND test_trace_${name})
endfunction()
cb_e2e_test(text Formats Refusals Sweeps)
cb_e2e_test(record Partial Output)
cb_trace_test(atc)
