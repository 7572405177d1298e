add_library(cb_search STATIC queue.c search.c space.c)
target_link_libraries(cb_search PUBLIC cb_base PRIVATE m)
