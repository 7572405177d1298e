add_library(cb_symbolize STATIC
            demangle.c elf_file.c known_code.c module.c namer.c symbols.c unwind_table.c)
target_link_libraries(cb_symbolize PUBLIC cb_base
                      PRIVATE deps::dwarf deps::elf deps::iberty deps::zydis)
