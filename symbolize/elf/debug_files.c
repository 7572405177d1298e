/* SPDX-License-Identifier: MIT */
/* The search for the files that hold a module's debug information. */
#include <zlib.h>

#include "base/cursor.h"
#include "symbolize/elf/debuginfod.h"
#include "symbolize/elf/elf_file.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

struct search {
    struct cb_arena scratch;
    /** What the file must have: this id, or else the checksum of a debug link. */
    const char *id;
    bool has_crc;
    uint32_t crc;
    /** The caller checks the file, which has neither. */
    bool takes_any;
    /** A file without DWARF will do if it has this section. */
    const char *useful_section;
    struct cb_elf_file *found;
};

static void search_deinit(struct search *search)
{
    cb_arena_deinit(&search->scratch);
}

static uint32_t file_crc32(int fd)
{
    uint32_t crc = 0;
    unsigned char block[16384];
    ssize_t size;
    for (off_t offset = 0; (size = pread(fd, block, sizeof(block), offset)) > 0; offset += size)
        crc = crc32(crc, block, size);
    return crc;
}

/** What .debug_sup, DWARF 5's form of .gnu_debugaltlink, holds. */
struct supplement_link {
    bool is_supplement;
    const char *name, *id;
};

static struct supplement_link read_supplement_link(const struct cb_elf_file *file,
                                                   struct cb_arena *arena)
{
    struct supplement_link link = {0};
    struct cb_cursor cursor = cb_elf_contents(file, ".gnu_debugaltlink");
    bool is_standard = !cursor.left;
    if (is_standard) {
        cursor = cb_elf_contents(file, ".debug_sup");
        cb_cursor_u16(&cursor);
        link.is_supplement = cb_cursor_u8(&cursor);
    }
    link.name = cb_cursor_string(&cursor);
    size_t size = is_standard ? cb_cursor_uleb(&cursor) : cursor.left;
    const void *id = cb_cursor_take(&cursor, size);
    link.id = id && size ? cb_hexadecimal(arena, id, size) : NULL;
    return link;
}

static bool matches(struct search *search, const struct cb_elf_file *file)
{
    struct supplement_link link = read_supplement_link(file, &search->scratch);
    const char *id = link.is_supplement ? link.id : cb_elf_build_id(file, &search->scratch);
    /* The checksum costs a pass over the file, so it decides only where there is no id. */
    if (id && search->id)
        return strcmp(id, search->id) == 0;
    return search->has_crc && file_crc32(file->fd) == search->crc;
}

static bool try_descriptor(struct search *search, int fd)
{
    struct cb_elf_file *file = search->found;
    if (!cb_elf_file_init(file, fd))
        return false;
    bool useful = cb_elf_has_dwarf(file) ||
                  (search->useful_section && cb_elf_has_section(file, search->useful_section));
    if (useful && (search->takes_any || matches(search, file)))
        return true;
    cb_elf_file_deinit(file);
    return false;
}

static bool try_path(struct search *search, const char *path)
{
    return try_descriptor(search, cb_open_regular_file(path));
}

/** Tries a name in each of the user's folders, and then in the system's. */
static bool try_debug_folders(struct search *search, const char *name)
{
    char *folders = cb_arena_printf(&search->scratch, "%s:" SYSTEM_FOLDER,
                                    getenv("CACHEBLAME_DEBUG_DIR") ?: "");
    for (const char *folder; name && (folder = strsep(&folders, ":"));) {
        if (*folder && try_path(search, cb_arena_printf(&search->scratch, "%s/%s", folder, name)))
            return true;
    }
    return false;
}

static bool try_build_id(struct search *search)
{
    const char *id = search->id;
    return id && try_debug_folders(search, cb_arena_printf(&search->scratch,
                                                           ".build-id/%.2s/%s.debug", id, id + 2));
}

static bool try_servers(struct search *search, const char *path)
{
    return try_descriptor(search, cb_debuginfod_open(CB_DOWNLOAD_DEBUG_FILE, search->id, path));
}

static const char *beside(struct search *search, const char *path, const char *subfolder,
                          const char *name)
{
    return cb_arena_printf(&search->scratch, "%.*s%s%s", (int)(cb_base_name(path) - path), path,
                           subfolder, name);
}

static bool try_debug_link(struct search *search, const struct cb_elf_file *file, const char *path)
{
    struct cb_cursor cursor = cb_elf_contents(file, ".gnu_debuglink");
    const char *name = cb_cursor_string(&cursor);
    cb_cursor_take(&cursor, 3 - strlen(name) % 4);
    search->crc = cb_cursor_u32(&cursor);
    search->has_crc = !cursor.overrun;
    return search->has_crc && (try_path(search, beside(search, path, "", name)) ||
                               try_path(search, beside(search, path, ".debug/", name)) ||
                               try_debug_folders(search, beside(search, path, "", name)) ||
                               try_debug_folders(search, name));
}

bool cb_find_debug_file(const struct cb_elf_file *file, const char *path, bool may_download,
                        struct cb_elf_file *ret)
{
    CB_CLEANUP(search_deinit) struct search search = {.found = ret};
    search.id = cb_elf_build_id(file, &search.scratch);
    search.useful_section = cb_elf_has_section(file, ".symtab") ? NULL : ".symtab";
    return try_build_id(&search) || try_debug_link(&search, file, path) ||
           (may_download && try_servers(&search, path));
}

/* A relative name starts from where the debug file really is, not from a link to it. */
static bool try_supplement_name(struct search *search, const struct cb_elf_file *file,
                                const char *name)
{
    if (*name == '/')
        return try_path(search, name);
    const char *link = cb_arena_printf(&search->scratch, "/proc/self/fd/%d", file->fd);
    CB_AUTO_FREE char *path = link ? realpath(link, NULL) : NULL;
    return path && try_path(search, beside(search, path, "", name));
}

bool cb_find_supplement(const struct cb_elf_file *file, const char *path, struct cb_elf_file *ret)
{
    CB_CLEANUP(search_deinit) struct search search = {.useful_section = ".debug_str", .found = ret};
    struct supplement_link link = read_supplement_link(file, &search.scratch);
    if (!link.id || link.is_supplement)
        return false;
    search.id = link.id;
    /* The ".dwz/" name finds it in a package unpacked into one of the user's folders. */
    return try_supplement_name(&search, file, link.name) || try_build_id(&search) ||
           try_debug_folders(&search, strstr(link.name, ".dwz/") ?: cb_base_name(link.name)) ||
           try_servers(&search, path);
}

bool cb_find_package(const char *path, struct cb_elf_file *ret)
{
    CB_CLEANUP(search_deinit)
    struct search search = {.takes_any = true, .useful_section = ".debug_cu_index", .found = ret};
    const char *name = cb_arena_printf(&search.scratch, "%s.dwp", path);
    return name && (try_path(&search, name) || try_debug_folders(&search, name) ||
                    try_debug_folders(&search, cb_base_name(name)));
}
