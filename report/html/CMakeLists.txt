# Makes NAME.c of the scripts that follow. A script comes after those whose constants it needs while
# it loads.
function(cb_page name)
  set(scripts dom format choices description statements frame ${ARGN})
  set(styles theme page tables charts)
  list(TRANSFORM scripts REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/page/\\0.js")
  list(TRANSFORM styles REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/page/\\0.css")
  set(template ${CMAKE_CURRENT_SOURCE_DIR}/page/page.html)
  set(embed ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
  add_custom_command(OUTPUT ${name}.c
    COMMAND ${CMAKE_COMMAND} -DTEMPLATE=${template} "-DSCRIPTS=${scripts}" "-DSTYLES=${styles}"
            -DNAME=cb_${name} -DOUTPUT=${name}.c -P ${embed}
    DEPENDS ${embed} ${template} ${scripts} ${styles}
    VERBATIM)
endfunction()

cb_page(report_page profile chart header layout causes streams curves patterns advice detail search
                    ranking trees timeline evictions comparison steps main)
cb_page(diff_page diff)
add_library(cb_html_page STATIC report_page.c diff_page.c)
