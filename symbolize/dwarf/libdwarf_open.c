/* SPDX-License-Identifier: MIT */
#include "symbolize/dwarf/libdwarf_open.h"

#include <dwarf.h>

/* Releases named by date came before 0.1.0 and define no version number. */
#ifdef DW_LIBDWARF_VERSION_MAJOR
#define SECTION(member) as_##member
#define METHOD(member) om_##member
#define LITTLE_ENDIAN_FILE DW_END_little
#define finish_reading dwarf_object_finish
typedef Dwarf_Obj_Access_Section_a section_description;
typedef Dwarf_Obj_Access_Methods_a access_methods;
typedef Dwarf_Obj_Access_Interface_a access_interface;
typedef Dwarf_Small byte_order;
#else
#define SECTION(member) member
#define METHOD(member) member
#define LITTLE_ENDIAN_FILE DW_OBJECT_LSB
#define finish_reading(debug) dwarf_object_finish((debug), NULL)
typedef Dwarf_Obj_Access_Section section_description;
typedef Dwarf_Obj_Access_Methods access_methods;
typedef Dwarf_Obj_Access_Interface access_interface;
typedef Dwarf_Endianness byte_order;
#endif

#if DW_LIBDWARF_VERSION_MAJOR > 0 || DW_LIBDWARF_VERSION_MINOR >= 7
typedef Dwarf_Unsigned section_number;
#else
typedef Dwarf_Half section_number;
#endif

#define UNUSED __attribute__((unused))

enum {
    MOST_SECTIONS = 1 + CB_ENTRY_SECTIONS
};

struct cb_libdwarf {
    Dwarf_Debug debug;
    access_interface interface;
    /** As in ELF, section 0 is empty. */
    const char *names[MOST_SECTIONS];
    struct cb_cursor contents[MOST_SECTIONS];
    size_t count;
};

static int describe_section(void *object, section_number number, section_description *ret,
                            int *error UNUSED)
{
    const struct cb_libdwarf *reader = object;
    if (number >= reader->count)
        return DW_DLV_NO_ENTRY;
    *ret = (section_description){.SECTION(name) = reader->names[number],
                                 .SECTION(type) = number ? SHT_PROGBITS : SHT_NULL,
                                 .SECTION(size) = reader->contents[number].left};
    return DW_DLV_OK;
}

static int load_section(void *object, section_number number, Dwarf_Small **ret, int *error UNUSED)
{
    const struct cb_libdwarf *reader = object;
    if (!number || number >= reader->count)
        return DW_DLV_NO_ENTRY;
    *ret = (Dwarf_Small *)reader->contents[number].next;
    return DW_DLV_OK;
}

static Dwarf_Unsigned section_count(void *object)
{
    return ((const struct cb_libdwarf *)object)->count;
}

static byte_order little_endian(void *object UNUSED)
{
    return LITTLE_ENDIAN_FILE;
}

static Dwarf_Small word_size(void *object UNUSED)
{
    return sizeof(uint64_t);
}

#ifdef DW_LIBDWARF_VERSION_MAJOR
/* libdwarf checks sizes against this. The file's own is too small for decompressed sections. */
static Dwarf_Unsigned total_size(void *object)
{
    const struct cb_libdwarf *reader = object;
    Dwarf_Unsigned size = sizeof(Elf64_Ehdr);
    for (size_t i = 0; i < reader->count; i++)
        size += reader->contents[i].left;
    return size;
}
#endif

static const access_methods methods = {
    .METHOD(get_section_info) = describe_section,
    .METHOD(load_section) = load_section,
    .METHOD(get_section_count) = section_count,
    .METHOD(get_byte_order) = little_endian,
    .METHOD(get_length_size) = word_size,
    .METHOD(get_pointer_size) = word_size,
#ifdef DW_LIBDWARF_VERSION_MAJOR
    .METHOD(get_filesize) = total_size,
#endif
};

/* Without a handler, libdwarf prints and aborts. It frees the error along with the file. */
static void ignore_error(Dwarf_Error error UNUSED, Dwarf_Ptr argument UNUSED)
{
}

struct cb_libdwarf *cb_libdwarf_create(const struct cb_dwarf_sections *sections, bool is_split)
{
    CB_AUTO_FREE struct cb_libdwarf *reader = calloc(1, sizeof(*reader));
    if (!reader)
        return NULL;
    reader->names[reader->count++] = "";
    for (unsigned i = 0; i < CB_ENTRY_SECTIONS; i++) {
        if (!sections->of[i].left)
            continue;
        reader->names[reader->count] = cb_dwarf_section_name(i, is_split);
        reader->contents[reader->count++] = sections->of[i];
    }
    reader->interface = (access_interface){reader, &methods};
    Dwarf_Error error = NULL;
    int status = dwarf_object_init_b(&reader->interface, ignore_error, NULL, DW_GROUPNUMBER_ANY,
                                     &reader->debug, &error);
    if (status == DW_DLV_ERROR)
        dwarf_dealloc_error(NULL, error);
    return status == DW_DLV_OK ? CB_TAKE(reader) : NULL;
}

void cb_libdwarf_destroy(struct cb_libdwarf *reader)
{
    if (reader)
        finish_reading(reader->debug);
    free(reader);
}

Dwarf_Debug cb_libdwarf_handle(const struct cb_libdwarf *reader)
{
    return reader->debug;
}
