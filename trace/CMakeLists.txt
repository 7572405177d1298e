add_library(cb_trace STATIC
  facts.c
  open.c
  text/lines.c
  text/records.c
  text/source.c
)
target_link_libraries(cb_trace PUBLIC cb_base PRIVATE deps::bz2 deps::zlib)
