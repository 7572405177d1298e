# CPack runs this on the staged files, to put them as Debian wants them.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
set(doc ${share}/doc/cacheblame)

file(READ ${CMAKE_CURRENT_LIST_DIR}/copyright others)
file(READ ${doc}/LICENSE own)
file(WRITE ${doc}/copyright "${own}\n${others}")
file(REMOVE ${doc}/LICENSE.tracer)

file(WRITE ${share}/lintian/overrides/cacheblame
     "# Valgrind's tools are static, and the interposer is preloaded, never linked.\n"
     "cacheblame: statically-linked-binary *cacheblame-amd64-linux*\n"
     "cacheblame: shared-library-lacks-prerequisites *vgpreload_core*\n"
     "cacheblame: package-name-doesnt-match-sonames libcacheblame\n"
     "cacheblame: shared-library-lacks-version *libcacheblame.so*\n")

if(EXISTS ${share}/zsh/site-functions)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()

file(GLOB pages ${share}/man/man?/*)
if(pages)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()
