add_library(cb_symbolize STATIC
            # The object map
            block_tree.c object_map.c
            # ELF
            debug_files.c debuginfod.c elf_file.c module.c symbols.c unwind_table.c
            # DWARF
            debug_info.c die.c die_search.c dwarf_lists.c libdwarf_open.c line_program.c
            scopes.c types.c
            # Types
            block_clues.c block_layout.c name_index.c type_layout.c type_of_path.c typing.c
            # Source text
            expression.c request.c source.c statement_c.c statement_fortran.c tokens.c
            # Machine code
            calls.c code_reader.c holder.c pointer_flow_x86_64.c
            # Loops
            chase.c flow_graph.c function_code.c loop_lines.c loop_nest.c loops.c
            operation_arm64.c operation_x86_64.c source_loops.c
            # Local variables
            frame_variables.c tls.c
            # Names
            demangle.c known_code.c level.c namer.c site.c verdict.c
            # Answers without the files
            transcript/add.c transcript/answers.c transcript/coder.c transcript/modules.c
            transcript/places.c transcript/tables.c transcript/take.c
            transcript/transcript.c)
target_link_libraries(cb_symbolize PUBLIC cb_base
                      PRIVATE deps::dwarf deps::elf deps::iberty deps::zlib deps::zstd
                              deps::zydis Threads::Threads ${CMAKE_DL_LIBS})
