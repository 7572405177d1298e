if(NOT CB_X86_64)
  return()
endif()

cb_workload(html_phases phases.c)
cb_workload(html_many many.c OPTIONS -O0)
cb_workload(html_wide wide.c)
cb_workload(html_scattered scattered.c)
cb_workload(html_nameless nameless.c OPTIONS -g0)
