# With CACHEBLAME_SANITIZE, everything has ASan and UBSan but for the targets that opt out with
# -fno-sanitize=all. scripts/sanitize and scripts/fuzz use that build.
if(CACHEBLAME_SANITIZE)
  if(NOT CMAKE_C_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "CACHEBLAME_SANITIZE needs clang: add -DCMAKE_C_COMPILER=clang")
  endif()
  add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer
                      -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
