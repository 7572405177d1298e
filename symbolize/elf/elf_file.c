/* SPDX-License-Identifier: MIT */
#include "symbolize/elf/elf_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/map.h"

enum {
    COMPRESSED_WITH_ZSTD = 2,
    /** A section that claims more is taken to be damaged. */
    HIGHEST_COMPRESSION = 1024,
};

int cb_open_regular_file(const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* The first page has the headers and the build id. */
static uint64_t hash_first_page(int fd)
{
    char page[4096];
    ssize_t size = pread(fd, page, sizeof(page), 0);
    return cb_hash_bytes(page, CB_MAX(size, 0));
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
    struct cb_arena *expanded = calloc(1, sizeof(*expanded));
    if (!expanded || !elf || elf_kind(elf) != ELF_K_ELF || fstat(fd, &status) < 0) {
        free(expanded);
        elf_end(elf);
        close(fd);
        return false;
    }
    *file = (struct cb_elf_file){elf,     fd, status.st_size, status.st_mtim, hash_first_page(fd),
                                 expanded};
    return true;
}

void cb_elf_file_deinit(struct cb_elf_file *file)
{
    if (!file->elf)
        return;
    elf_end(CB_TAKE(file->elf));
    close(file->fd);
    cb_arena_deinit(file->expanded);
    free(file->expanded);
}

bool cb_elf_is_intact(const struct cb_elf_file *file)
{
    struct stat status;
    if (fstat(file->fd, &status) < 0 || (uint64_t)status.st_size != file->size)
        return false;
    return (status.st_mtim.tv_sec == file->modified.tv_sec &&
            status.st_mtim.tv_nsec == file->modified.tv_nsec) ||
           hash_first_page(file->fd) == file->first_page_hash;
}

const char *cb_elf_section_name(const struct cb_elf_file *file, const GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) < 0)
        return NULL;
    return elf_strptr(file->elf, names, header->sh_name);
}

/* The first with that name after @p section, which may be null. */
static Elf_Scn *next_section(const struct cb_elf_file *file, Elf_Scn *section, const char *name,
                             GElf_Shdr *header_ret)
{
    while ((section = elf_nextscn(file->elf, section))) {
        if (!gelf_getshdr(section, header_ret) || header_ret->sh_type == SHT_NOBITS)
            continue;
        const char *found = cb_elf_section_name(file, header_ret);
        /* GNU's older way of compressing renames .debug_x to .zdebug_x. */
        if (found && (cb_starts_with(found, ".zdebug") ? strcmp(found + 2, name + 1)
                                                       : strcmp(found, name)) == 0)
            return section;
    }
    return NULL;
}

Elf_Scn *cb_elf_section(const struct cb_elf_file *file, const char *name, GElf_Shdr *header_ret)
{
    return next_section(file, NULL, name, header_ret);
}

/* libelf knows zstd only from 0.189 on, and only if it was built so. */
static bool expand_zstd(const struct cb_elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
    GElf_Chdr packed;
    size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !gelf_getchdr(section, &packed) || packed.ch_type != COMPRESSED_WITH_ZSTD ||
        data->d_size < skipped || packed.ch_size / HIGHEST_COMPRESSION > data->d_size)
        return false;
    void *bytes = cb_arena_alloc(file->expanded, packed.ch_size);
    if (!bytes || ZSTD_decompress(bytes, packed.ch_size, (char *)data->d_buf + skipped,
                                  data->d_size - skipped) != packed.ch_size)
        return false;
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    if (!gelf_update_shdr(section, header))
        return false;
    data->d_buf = bytes;
    data->d_size = packed.ch_size;
    return true;
}

static struct cb_cursor read_section(const struct cb_elf_file *file, Elf_Scn *section,
                                     GElf_Shdr header)
{
    if (((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0 &&
         !expand_zstd(file, section, &header)))
        return (struct cb_cursor){0};
    /* This fails, and does no harm, if the section has been expanded before. */
    if (cb_starts_with(cb_elf_section_name(file, &header) ?: "", ".zdebug"))
        elf_compress_gnu(section, 0, 0);
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? cb_cursor_over(data->d_buf, data->d_size) : (struct cb_cursor){0};
}

struct cb_cursor cb_elf_contents(const struct cb_elf_file *file, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = cb_elf_section(file, name, &header);
    return section && cb_elf_is_intact(file) ? read_section(file, section, header)
                                             : (struct cb_cursor){0};
}

void cb_elf_list_contents(const struct cb_elf_file *file, const char *name, cb_cursor_vector *parts)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = next_section(file, section, name, &header));) {
        if (!cb_elf_is_intact(file) || !cb_vector_push(parts, read_section(file, section, header)))
            return;
    }
}

const char *cb_hexadecimal(struct cb_arena *arena, const unsigned char *bytes, size_t size)
{
    char *text = cb_arena_alloc(arena, 2 * size + 1);
    for (size_t i = 0; text && i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return text;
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
        return cb_hexadecimal(arena, bytes + value, note.n_descsz);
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

bool cb_elf_has_section(const struct cb_elf_file *file, const char *name)
{
    GElf_Shdr header;
    return cb_elf_section(file, name, &header);
}

bool cb_elf_has_dwarf(const struct cb_elf_file *file)
{
    return cb_elf_has_section(file, ".debug_info");
}
