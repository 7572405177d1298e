# SOURCE_DATE_EPOCH, if set, fixes the date.
string(TIMESTAMP today %Y-%m-%d UTC)
set(pages)

function(cb_manual_page page)
  cb_from_help(${page} PROGRAM ${CMAKE_CURRENT_SOURCE_DIR}/page.awk
               INPUTS ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${page}.in
               VARIABLES version=${PROJECT_VERSION} date=${today})
  string(REGEX MATCH "[0-9]$" section ${page})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  set(pages ${pages} ${page} PARENT_SCOPE)
endfunction()

cb_manual_page(cacheblame.1 ${help_folder}/cacheblame.help)
foreach(command ${commands})
  cb_manual_page(cacheblame-${command}.1 ${help_folder}/${command}.help)
endforeach()
cb_manual_page(cacheblame.h.3)
add_custom_target(manual ALL DEPENDS ${pages})
