# The tracer is a Valgrind tool: a static executable without libc, at Valgrind's own address.
pkg_get_variable(load_address valgrind valt_load_address)
pkg_get_variable(valgrind_prefix valgrind prefix)
find_file(VALGRIND_CORE_PRELOAD vgpreload_core-amd64-linux.so REQUIRED
          PATHS ${valgrind_prefix}/libexec/valgrind ${VALGRIND_LIBRARY_DIRS})
find_library(VALGRIND_GCC_SUPPORT gcc-sup-amd64-linux PATHS ${VALGRIND_LIBRARY_DIRS})

set(tracer_folder ${PROJECT_BINARY_DIR}/valgrind)
add_executable(cb_tracer
  announce.c exec.c instrument.c main.c scratch_files.c stack_moves.c stream.c)
set_target_properties(cb_tracer PROPERTIES
  OUTPUT_NAME cacheblame-amd64-linux
  RUNTIME_OUTPUT_DIRECTORY ${tracer_folder})
target_include_directories(cb_tracer SYSTEM PRIVATE ${VALGRIND_INCLUDE_DIRS})
target_compile_definitions(cb_tracer PRIVATE
  VGA_amd64=1 VGO_linux=1 VGP_amd64_linux=1 VGPV_amd64_linux_vanilla=1)
target_compile_options(cb_tracer PRIVATE
  -O2 -fno-builtin -fno-stack-protector -fno-strict-aliasing -fno-pie -fno-sanitize=all)
target_link_options(cb_tracer PRIVATE
  -static -no-pie -nodefaultlibs -nostartfiles -fno-sanitize=all -Wl,-u,_start
  -Wl,--build-id=none -Wl,-Ttext-segment=${load_address} -Wl,--wrap=vgPlain_di_notify_mmap
  -Wl,--wrap=do_iropt_BB -Wl,--wrap=vgPlain_mkstemp -Wl,--wrap=vgPlain_unlink
  -Wl,--wrap=vgPlain_pre_exec_check -Wl,--wrap=vgPlain_should_we_trace_this_child)
target_link_libraries(cb_tracer PRIVATE
  ${VALGRIND_LDFLAGS} $<$<BOOL:${VALGRIND_GCC_SUPPORT}>:${VALGRIND_GCC_SUPPORT}>)

# Valgrind preloads this from the tool's folder, and it must match the core that was linked.
configure_file(${VALGRIND_CORE_PRELOAD} ${tracer_folder}/vgpreload_core-amd64-linux.so COPYONLY)
install(TARGETS cb_tracer RUNTIME DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/cacheblame)
install(FILES ${tracer_folder}/vgpreload_core-amd64-linux.so
        DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/cacheblame)
