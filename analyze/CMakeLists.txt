add_library(cb_analyze STATIC
  advice.c
  diff.c
  matching.c
  matching_traits.c
)
target_link_libraries(cb_analyze PUBLIC cb_profile PRIVATE m)
