# Finds a library and wraps it in the imported target deps::NAME.
#   cb_require(NAME PACKAGE debian-package HEADER file LIBRARY names... [SUFFIXES dirs...])
function(cb_require name)
  cmake_parse_arguments(ARG "" "PACKAGE;HEADER" "LIBRARY;SUFFIXES" ${ARGN})
  find_path(${name}_INCLUDE_DIR ${ARG_HEADER} PATH_SUFFIXES ${ARG_SUFFIXES})
  find_library(${name}_LIBRARY NAMES ${ARG_LIBRARY})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "${name} is missing: install ${ARG_PACKAGE}, or run scripts/install-packages")
  endif()
  add_library(deps::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(deps::${name} PROPERTIES
                        IMPORTED_LOCATION ${${name}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

find_package(Threads REQUIRED)
cb_require(dwarf PACKAGE libdwarf-dev HEADER libdwarf.h LIBRARY dwarf
           SUFFIXES libdwarf-2 libdwarf-0 libdwarf)
cb_require(elf PACKAGE libelf-dev HEADER gelf.h LIBRARY elf)
cb_require(iberty PACKAGE libiberty-dev HEADER demangle.h LIBRARY iberty SUFFIXES libiberty)
cb_require(jansson PACKAGE libjansson-dev HEADER jansson.h LIBRARY jansson)
cb_require(sqlite PACKAGE libsqlite3-dev HEADER sqlite3.h LIBRARY sqlite3)
cb_require(unwind PACKAGE libunwind-dev HEADER libunwind.h LIBRARY unwind)
cb_require(zydis PACKAGE libzydis-dev HEADER Zydis/Zydis.h LIBRARY Zydis)
if(CACHEBLAME_TESTS)
  cb_require(cmocka PACKAGE libcmocka-dev HEADER cmocka.h LIBRARY cmocka)
endif()
