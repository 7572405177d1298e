add_library(cb_preload SHARED
  call_path.c channel.c frame_rule.c hook_announce.c hook_loader.c hook_malloc.c hook_mmap.c
  hook_new.c hook_thread.c host.c own_stack.c spawn.c start.c unwind.c)
set_target_properties(cb_preload PROPERTIES
  OUTPUT_NAME cacheblame
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  C_VISIBILITY_PRESET hidden)
file(RELATIVE_PATH libdir_to_bindir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
target_compile_definitions(cb_preload PRIVATE CB_LIBDIR_TO_BINDIR="${libdir_to_bindir}")
# libunwind is loaded at run time; only its header is needed here.
target_include_directories(cb_preload SYSTEM PRIVATE ${unwind_INCLUDE_DIR})
# Optimised in every build type, since it runs inside the program. Exceptions pass through it,
# and link-time optimisation would not see the functions that are written in assembly.
target_compile_options(cb_preload PRIVATE
  -O2 -fasynchronous-unwind-tables -fno-builtin-malloc -fno-builtin-calloc -fno-sanitize=all
  -fno-lto)
if(CACHEBLAME_SANITIZE)
  # Traps need no runtime in the program.
  target_compile_options(cb_preload PRIVATE -fsanitize=undefined -fsanitize-trap=undefined)
endif()
# Binding now keeps the lazy resolver, and its kilobytes of stack, out of the hooks.
target_link_options(cb_preload PRIVATE -Wl,-z,now -Wl,-z,nodelete -fno-sanitize=all)
target_link_libraries(cb_preload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS cb_preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
