function(cb_example target source)
  add_executable(${target} ${source})
  target_compile_options(${target} PRIVATE -O2 -g -pthread -fno-sanitize=all ${ARGN})
  target_link_options(${target} PRIVATE -pthread -fno-sanitize=all)
endfunction()

cb_example(particles particles.c)

# Each has a problem, which NAME_fixed has not. docs/advice.md lists them.
foreach(name blur bodies frames heat links orders pipeline sessions signal weather)
  cb_example(${name} ${name}.c)
  cb_example(${name}_fixed ${name}.c -DFIXED)
endforeach()
