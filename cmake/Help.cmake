# The manual pages and the completions are made from what the command says to --help, so that an
# option is described in one place.
find_program(AWK NAMES awk mawk gawk)
if(NOT AWK OR (CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR))
  message(STATUS "Building without manual pages and completions: they need awk, and in a cross "
                 "build CMAKE_CROSSCOMPILING_EMULATOR")
  return()
endif()

set(commands record sim search compare import trace predict report diff machine doctor)
set(help_folder ${PROJECT_BINARY_DIR}/help)
set(read_help ${CMAKE_CURRENT_LIST_DIR}/read_help.awk)
file(MAKE_DIRECTORY ${help_folder})
set(help_files)
foreach(name cacheblame ${commands})
  string(REPLACE cacheblame "" command ${name})
  add_custom_command(OUTPUT ${help_folder}/${name}.help
    COMMAND cacheblame ${command} --help > ${name}.help
    WORKING_DIRECTORY ${help_folder} DEPENDS cacheblame VERBATIM)
  list(APPEND help_files ${help_folder}/${name}.help)
endforeach()
add_custom_target(help_texts DEPENDS ${help_files})

# cb_from_help(OUTPUT PROGRAM file INPUTS files... [VARIABLES name=value...]) runs an awk program.
function(cb_from_help output)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" PROGRAM "INPUTS;VARIABLES")
  list(TRANSFORM arg_VARIABLES PREPEND -v)
  add_custom_command(OUTPUT ${output}
    COMMAND ${AWK} ${arg_VARIABLES} -f ${read_help} -f ${arg_PROGRAM} ${arg_INPUTS} > ${output}
    DEPENDS help_texts ${read_help} ${arg_PROGRAM} ${arg_INPUTS} VERBATIM)
endfunction()

add_subdirectory(man)
add_subdirectory(completions)
