/* SPDX-License-Identifier: MIT */
#include "symbolize/elf_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#define SYSTEM_DEBUG_ROOT "/usr/lib/debug"

int cb_open_regular_file(const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool cb_elf_file_init(struct cb_elf_file *file, int fd)
{
    *file = (struct cb_elf_file){0};
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    /* Not mapped: a file that is rewritten in place would raise SIGBUS. */
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    struct stat status;
    if (!elf || elf_kind(elf) != ELF_K_ELF || fstat(fd, &status) < 0) {
        elf_end(elf);
        close(fd);
        return false;
    }
    *file = (struct cb_elf_file){elf, fd, status.st_size, status.st_mtim};
    return true;
}

void cb_elf_file_deinit(struct cb_elf_file *file)
{
    if (!file->elf)
        return;
    elf_end(CB_TAKE(file->elf));
    close(file->fd);
}

const char *cb_elf_section_name(const struct cb_elf_file *file, const GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) < 0)
        return NULL;
    return elf_strptr(file->elf, names, header->sh_name);
}

Elf_Scn *cb_elf_section(const struct cb_elf_file *file, const char *name, GElf_Shdr *header_ret)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, header_ret) || header_ret->sh_type == SHT_NOBITS)
            continue;
        const char *found = cb_elf_section_name(file, header_ret);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

struct cb_cursor cb_elf_contents(const struct cb_elf_file *file, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = cb_elf_section(file, name, &header);
    if (!section || ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
        return (struct cb_cursor){0};
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? cb_cursor_over(data->d_buf, data->d_size) : (struct cb_cursor){0};
}

static const char *build_id_in_notes(Elf_Data *notes, struct cb_arena *arena)
{
    GElf_Nhdr note;
    size_t offset = 0, name, value;
    while (notes && (offset = gelf_getnote(notes, offset, &note, &name, &value))) {
        const unsigned char *bytes = notes->d_buf;
        if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof(ELF_NOTE_GNU) ||
            memcmp(bytes + name, ELF_NOTE_GNU, note.n_namesz) != 0 || !note.n_descsz)
            continue;
        char *text = cb_arena_alloc(arena, 2 * (size_t)note.n_descsz + 1);
        for (size_t i = 0; text && i < note.n_descsz; i++)
            snprintf(text + 2 * i, 3, "%02x", bytes[value + i]);
        return text;
    }
    return NULL;
}

const char *cb_elf_build_id(const struct cb_elf_file *file, struct cb_arena *arena)
{
    GElf_Shdr section_header;
    Elf_Scn *section = cb_elf_section(file, ".note.gnu.build-id", &section_header);
    const char *id = section ? build_id_in_notes(elf_getdata(section, NULL), arena) : NULL;
    GElf_Phdr header;
    for (int i = 0; !id && gelf_getphdr(file->elf, i, &header); i++) {
        if (header.p_type != PT_NOTE)
            continue;
        Elf_Type type = header.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR;
        id = build_id_in_notes(
            elf_getdata_rawchunk(file->elf, header.p_offset, header.p_filesz, type), arena);
    }
    return id;
}

bool cb_elf_has_dwarf(const struct cb_elf_file *file)
{
    GElf_Shdr header;
    return cb_elf_section(file, ".debug_info", &header);
}

static uint32_t file_crc32(int fd)
{
    uint32_t table[256];
    for (uint32_t i = 0; i < 256; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = (table[i] >> 1) ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    uint32_t crc = UINT32_MAX;
    unsigned char block[16384];
    ssize_t size;
    for (off_t offset = 0; (size = pread(fd, block, sizeof(block), offset)) > 0; offset += size) {
        for (ssize_t i = 0; i < size; i++)
            crc = table[(crc ^ block[i]) & 0xff] ^ (crc >> 8);
    }
    return ~crc;
}

/* The checksum costs a pass over the file, so it decides only where there is no build id. */
static bool open_if_matching(const char *path, const char *build_id, uint32_t crc,
                             struct cb_arena *scratch, struct cb_elf_file *ret)
{
    if (!cb_elf_file_init(ret, cb_open_regular_file(path)))
        return false;
    const char *found = cb_elf_build_id(ret, scratch);
    bool matches = build_id ? found && strcmp(found, build_id) == 0 : file_crc32(ret->fd) == crc;
    if (matches && cb_elf_has_dwarf(ret))
        return true;
    cb_elf_file_deinit(ret);
    return false;
}

bool cb_elf_find_debug_file(const struct cb_elf_file *file, const char *path,
                            struct cb_elf_file *ret)
{
    CB_CLEANUP(cb_arena_deinit) struct cb_arena scratch = {0};
    const char *id = cb_elf_build_id(file, &scratch);
    const char *roots[] = {getenv("CACHEBLAME_DEBUG_DIR"), SYSTEM_DEBUG_ROOT};
    for (size_t i = 0; id && i < CB_ARRAY_SIZE(roots); i++) {
        if (!roots[i])
            continue;
        char *by_id = cb_arena_printf(&scratch, "%s/.build-id/%.2s/%s.debug", roots[i], id, id + 2);
        if (open_if_matching(by_id, id, 0, &scratch, ret))
            return true;
    }

    struct cb_cursor cursor = cb_elf_contents(file, ".gnu_debuglink");
    const char *name = cb_cursor_string(&cursor);
    cb_cursor_take(&cursor, 3 - strlen(name) % 4);
    uint32_t crc = cb_cursor_u32(&cursor);
    if (cursor.overrun)
        return false;
    int folder = cb_base_name(path) - path;
    const char *candidates[] = {
        cb_arena_printf(&scratch, "%.*s%s", folder, path, name),
        cb_arena_printf(&scratch, "%.*s.debug/%s", folder, path, name),
        cb_arena_printf(&scratch, SYSTEM_DEBUG_ROOT "/%.*s%s", folder, path, name),
    };
    for (size_t i = 0; i < CB_ARRAY_SIZE(candidates); i++) {
        if (open_if_matching(candidates[i], id, crc, &scratch, ret))
            return true;
    }
    return false;
}
