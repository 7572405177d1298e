add_library(cb_base STATIC arena.c error.c host_caches.c map.c process.c vector.c)
