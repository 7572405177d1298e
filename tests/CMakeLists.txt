enable_language(CXX)

# run.py finds the classes of every test_*.py.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
configure_file(discover.cmake.in discover.cmake @ONLY)
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/discover.cmake)

# Each FOLDER/test_NAME.c is the program test_FOLDER_NAME and the test FOLDER.NAME.
add_custom_target(unit_tests)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
if(NOT CB_X86_64)
  list(FILTER sources EXCLUDE REGEX x86_64)
endif()
file(STRINGS fuzz/sanitized-tests.txt sanitized REGEX "^[^#]")
list(JOIN sanitized | sanitized)
set_property(DIRECTORY PROPERTY CMAKE_CONFIGURE_DEPENDS fuzz/sanitized-tests.txt)
foreach(source ${sources})
  string(REGEX REPLACE "(.*)/test_(.*)[.]c" "\\1.\\2" name ${source})
  string(REPLACE . _ target test_${name})
  add_executable(${target} ${source})
  add_dependencies(unit_tests ${target})
  if(CACHEBLAME_SANITIZE AND NOT name MATCHES "^(${sanitized})$")
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  target_link_libraries(${target} PRIVATE deps::cmocka deps::zlib Threads::Threads m)
  # The tests under TSan have their own copies of the code. cb_tools brings every other library.
  if(NOT name MATCHES "^unit.(rings|worker)$")
    target_link_libraries(${target} PRIVATE cb_tools)
  endif()
  # sim/CMakeLists.txt registers this one in parts.
  if(NOT name STREQUAL sim.hierarchy)
    add_test(NAME ${name} COMMAND ${target})
  endif()
endforeach()
set_tests_properties(formats.frozen PROPERTIES
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/formats)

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
    EXCLUDE_FROM_ALL ${CACHEBLAME_SANITIZE} # scripts/sanitize copies those of the plain build.
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)
  target_compile_options(${target} PRIVATE -O2 -g -pthread -fno-sanitize=all ${arg_OPTIONS})
  target_link_options(${target} PRIVATE -pthread -fno-sanitize=all)
  target_link_libraries(${target} PRIVATE ${arg_LINK} ${CMAKE_DL_LIBS})
endfunction()

# A folder's own file has its workloads, and whatever else its unit tests need.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER lists EXCLUDE REGEX "/bench/CMakeLists.txt$")
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
