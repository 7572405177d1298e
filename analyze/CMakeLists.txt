add_library(cb_analyze STATIC
  advice.c
)
target_link_libraries(cb_analyze PUBLIC cb_profile PRIVATE m)
