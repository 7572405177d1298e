enable_language(CXX)

# cb_workload(NAME SOURCES... [LIBRARY] [OPTIONS flags...] [LINK flags...]) builds a program to be
# profiled, or a library for one, into the folder that harness.workload() looks in. Whatever the
# build type, it has -O2 and debug information but no sanitizer, unless OPTIONS say otherwise.
function(cb_workload name)
  cmake_parse_arguments(PARSE_ARGV 1 arg LIBRARY "" "OPTIONS;LINK")
  set(target workload_${name})
  if(arg_LIBRARY)
    add_library(${target} SHARED ${arg_UNPARSED_ARGUMENTS})
  else()
    add_executable(${target} ${arg_UNPARSED_ARGUMENTS})
  endif()
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    CXX_STANDARD 17
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)
  target_compile_options(${target} PRIVATE -O2 -g -pthread -fno-sanitize=all ${arg_OPTIONS})
  target_link_options(${target} PRIVATE -pthread -fno-sanitize=all)
  target_link_libraries(${target} PRIVATE ${arg_LINK} ${CMAKE_DL_LIBS})
endfunction()

cb_workload(perf_probe perf_probe.c)
cb_workload(pages pages.c)
