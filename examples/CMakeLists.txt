# A short loop that straddles two lines of code can take twice as long, which would hide a fix.
function(cb_example target source)
  add_executable(${target} ${source})
  target_compile_options(${target} PRIVATE -O2 -g -falign-loops=64 -pthread -fno-sanitize=all ${ARGN})
  target_link_options(${target} PRIVATE -pthread -fno-sanitize=all)
endfunction()

cb_example(particles particles.c)

# Each has a problem, which NAME_fixed has not. docs/advice.md lists them. Most take the length of
# their run as an optional argument.
foreach(name blur bodies frames heat links orders pipeline sessions signal weather)
  cb_example(${name} ${name}.c)
  cb_example(${name}_fixed ${name}.c -DFIXED)
endforeach()
