add_executable(malloc_pairs EXCLUDE_FROM_ALL malloc_pairs.c)
target_compile_options(malloc_pairs PRIVATE -O2 -g)
add_custom_target(bench_programs DEPENDS malloc_pairs)
