set(targets perf_data spe cache_spec event_name source dwarf eh_frame loops)
list(TRANSFORM targets APPEND .c OUTPUT_VARIABLE sources)
if(NOT CACHEBLAME_SANITIZE)
  # This gives the linter their compile commands.
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL module_around.c ${sources})
  target_link_libraries(fuzz_targets PRIVATE deps::dwarf)
  return()
endif()

# Only the parsers report their coverage, since that slows code down.
target_compile_options(cb_symbolize PRIVATE -fsanitize=fuzzer-no-link)
target_compile_options(cb_sampler PRIVATE -fsanitize=fuzzer-no-link)
add_library(fuzz_support STATIC module_around.c ${PROJECT_SOURCE_DIR}/sim/geometry.c)
target_compile_options(fuzz_support PRIVATE -fsanitize=fuzzer-no-link)
target_link_libraries(fuzz_support PUBLIC cb_sampler m PRIVATE deps::dwarf)

add_custom_target(fuzzers)
foreach(name ${targets})
  add_executable(fuzz_${name} ${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
