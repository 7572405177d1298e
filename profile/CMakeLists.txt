add_library(cb_profile STATIC
  breakdown.c
  comparison.c
  filter.c
  layouts.c
  levels.c
  output.c
  query.c
  ranking.c
  reader.c
  samples.c
  steps.c
  validation.c
  writer.c
)
target_link_libraries(cb_profile PUBLIC cb_base PRIVATE deps::sqlite m)
