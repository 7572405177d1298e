# portable/ stands in for x86_64/ on other processors.
if(CB_X86_64)
  cb_library(cb_machine EXCEPT "^portable/")
else()
  cb_library(cb_machine)
endif()
target_link_libraries(cb_machine PUBLIC cb_base PRIVATE deps::jansson m)

# Each presets/NAME.json becomes a row of the table in presets.c.
file(GLOB presets CONFIGURE_DEPENDS presets/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${presets})
set(rows)
foreach(preset ${presets})
  get_filename_component(name ${preset} NAME_WE)
  file(READ ${preset} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  string(APPEND rows "{\"${name}\", (const char[]){${bytes}0}},\n")
endforeach()
file(GENERATE OUTPUT preset_rows.inc CONTENT "${rows}")
target_include_directories(cb_machine PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The timed loops must be the same in every kind of build.
file(GLOB probes CONFIGURE_DEPENDS probes/*.c)
set_source_files_properties(${probes} PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
