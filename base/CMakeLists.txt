add_library(cb_base STATIC arena.c error.c map.c vector.c)
