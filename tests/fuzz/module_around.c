/* SPDX-License-Identifier: MIT */
#include <dwarf.h>
#include <elf.h>
#include <sys/mman.h>

#include "tests/fuzz/fuzz.h"

struct headers {
    Elf64_Ehdr file;
    Elf64_Phdr load, unwind;
    uint8_t frame_index[4];
    uint32_t frames_address, frame_count;
};

struct cb_module *module_around(struct cb_cursor contents, unsigned machine)
{
    uint64_t size = sizeof(struct headers) + contents.left;
    uint64_t start = CONTENTS_ADDRESS - sizeof(struct headers);
    struct headers headers = {
        .file = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                 .e_type = ET_DYN,
                 .e_machine = machine,
                 .e_version = EV_CURRENT,
                 .e_phoff = sizeof(Elf64_Ehdr),
                 .e_ehsize = sizeof(Elf64_Ehdr),
                 .e_phentsize = sizeof(Elf64_Phdr),
                 .e_phnum = 2},
        .load = {PT_LOAD, PF_R | PF_X, .p_vaddr = start, .p_filesz = size, .p_memsz = size},
        .unwind = {PT_GNU_EH_FRAME, .p_vaddr = start + offsetof(struct headers, frame_index)},
        .frame_index = {1, DW_EH_PE_udata4},
        .frames_address = CONTENTS_ADDRESS,
    };
    int fd = memfd_create("module", 0);
    REQUIRE(write(fd, &headers, sizeof(headers)) == sizeof(headers));
    REQUIRE(write(fd, contents.next, contents.left) == (ssize_t)contents.left);
    struct cb_module *module = NULL;
    REQUIRE(!is_refused(cb_module_create("synthetic", fd, &module)));
    return module;
}
