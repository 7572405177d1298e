if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  return()
endif()

cb_workload(html_phases phases.c)
cb_workload(html_many many.c OPTIONS -O0)
cb_e2e_test(page Simulated Streams Reuse Studies Names Many SERIAL Sampled)
