cb_library(cb_profile)
target_link_libraries(cb_profile PUBLIC cb_base PRIVATE deps::sqlite deps::zstd m)
