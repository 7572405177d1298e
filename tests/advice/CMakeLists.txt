# The larger examples, at a size for the simulator's detail.
function(cb_small_example name)
  set(source ${PROJECT_SOURCE_DIR}/examples/${name}.c)
  cb_workload(small_${name} ${source} OPTIONS ${ARGN})
  cb_workload(small_${name}_fixed ${source} OPTIONS ${ARGN} -DFIXED)
endfunction()

cb_small_example(heat -DSIDE=500)
cb_small_example(links -DPAGES=100000)
cb_small_example(orders -DCUSTOMERS=1000)
# The docs quote the lines of particles.c, so its size is changed in a copy.
set(source ${PROJECT_SOURCE_DIR}/examples/particles.c)
set_property(DIRECTORY PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
file(READ ${source} text)
string(REGEX REPLACE "define STEPS [0-9]+" "define STEPS 2" text "${text}")
file(GENERATE OUTPUT particles.c CONTENT "${text}")
cb_workload(small_particles ${CMAKE_CURRENT_BINARY_DIR}/particles.c)

cb_workload(lookalikes lookalikes.c)
cb_workload(contention contention.c)
cb_workload(advice_two_causes two_causes.c)
cb_workload(advice_columns columns.c)
cb_workload(advice_linked linked.cpp)
cb_workload(advice_stores stores.c)
