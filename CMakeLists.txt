cmake_minimum_required(VERSION 3.16)
project(cacheblame VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Ranks the data structures of a program by cache misses")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(CACHEBLAME_WERROR "Treat compiler warnings as errors" OFF)
option(CACHEBLAME_TESTS "Build the tests" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra $<$<BOOL:${CACHEBLAME_WERROR}>:-Werror>)
include_directories(${PROJECT_SOURCE_DIR})

add_subdirectory(base)
add_subdirectory(symbolize)
add_subdirectory(profile)
add_subdirectory(collect)
add_subdirectory(sampler)
add_subdirectory(tools)
add_subdirectory(examples)
add_subdirectory(tests/bench)

if(CACHEBLAME_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
