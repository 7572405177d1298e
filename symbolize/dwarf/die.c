/* SPDX-License-Identifier: MIT */
#include "symbolize/dwarf/die.h"

#include "base/map.h"
#include "symbolize/dwarf/libdwarf_open.h"

#define OK(call) ((call) == DW_DLV_OK)
#define AUTO_ATTRIBUTE CB_CLEANUP(release_attribute) Dwarf_Attribute

/** Added to the offsets of a supplement's entries, so that an offset alone finds any entry. */
#define IN_SUPPLEMENT (UINT64_C(1) << 62)
/** The same for the entries of .debug_types, where DWARF 4 has its type units. */
#define IN_TYPES (UINT64_C(1) << 61)

/* Damaged references can form a cycle. */
enum {
    LONGEST_ORIGIN_CHAIN = 8
};

/** A list section, and where the unit's table of offsets into it is. */
struct list_section {
    struct cb_cursor bytes;
    uint64_t table;
};

struct unit {
    struct cb_unit_header header;
    unsigned offset_size, language;
    struct cb_list_context context;
    struct list_section ranges;
    uint64_t location_table;
    /** In DWARF 4, the part of .debug_ranges that belongs to the unit's .dwo file. */
    struct cb_cursor split_ranges;
};

struct cb_die_file {
    struct cb_libdwarf *reader;
    Dwarf_Debug debug;
    /** Closed for a split unit. A module's location lists are read from it on first use. */
    struct cb_elf_file elf;
    struct cb_dwarf_sections sections;
    bool is_split;
    /** Each of these two points to the other. */
    cb_die_file *supplement, *supplemented;
    struct unit skeleton;
    CB_VECTOR(struct unit) units;
    /** From a signature to the offset of its type. */
    struct cb_map types;
    struct cb_type_finder finder;
};

static const struct unit *unit_of(struct cb_die die)
{
    static const struct unit none;
    return (die.handle ? cb_vector_floor(&die.file->units, cb_die_offset(die)) : NULL) ?: &none;
}

bool cb_die_file_set_supplement(cb_die_file *file, cb_die_file *supplement)
{
    /* libdwarf then finds the strings there, though not the entries. */
    if (!OK(dwarf_set_tied_dbg(file->debug, supplement->debug, NULL)))
        return false;
    file->supplement = supplement;
    supplement->supplemented = file;
    cb_vector_for_each (unit, &supplement->units)
        unit->header.offset |= IN_SUPPLEMENT;
    return true;
}

void cb_die_file_destroy(cb_die_file *file)
{
    if (!file)
        return;
    cb_libdwarf_destroy(file->reader);
    cb_die_file_destroy(file->supplement);
    cb_vector_deinit(&file->units);
    cb_map_deinit(&file->types);
    free(file);
}

static Dwarf_Attribute find_attribute(struct cb_die die, unsigned name)
{
    Dwarf_Attribute attribute;
    return die.handle && OK(dwarf_attr(die.handle, name, &attribute, NULL)) ? attribute : NULL;
}

static void release_attribute(Dwarf_Attribute *attribute)
{
    if (*attribute)
        dwarf_dealloc_attribute(*attribute);
}

static unsigned form_of(Dwarf_Attribute attribute)
{
    Dwarf_Half form;
    return attribute && OK(dwarf_whatform(attribute, &form, NULL)) ? form : 0;
}

/* The value of an attribute that is an offset into a section or an index. */
static uint64_t reference_of(Dwarf_Attribute attribute)
{
    Dwarf_Unsigned value;
    if (!attribute)
        return 0;
    return OK(form_of(attribute) == DW_FORM_sec_offset
                  ? dwarf_global_formref(attribute, &value, NULL)
                  : dwarf_formudata(attribute, &value, NULL))
               ? value
               : 0;
}

static uint64_t section_offset(struct cb_die die, unsigned name)
{
    AUTO_ATTRIBUTE attribute = find_attribute(die, name);
    return reference_of(attribute);
}

/* False if the attribute is missing or is not an address. */
static bool read_address(struct cb_die die, const struct cb_list_context *context, unsigned name,
                         uint64_t *ret)
{
    AUTO_ATTRIBUTE attribute = find_attribute(die, name);
    unsigned form = form_of(attribute);
    Dwarf_Unsigned value;
    if (form == DW_FORM_addr && OK(dwarf_formaddr(attribute, &value, NULL)))
        *ret = value;
    else if ((form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
              (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4)) &&
             OK(dwarf_get_debug_addr_index(attribute, &value, NULL)))
        *ret = cb_indexed_address(context, value);
    else
        return false;
    return true;
}

static struct unit describe_unit(struct cb_die root, unsigned version, unsigned offset_size)
{
    const cb_die_file *file = root.file;
    const struct cb_cursor *sections = file->sections.of;
    struct unit unit = {.header.offset = cb_die_offset(root), .offset_size = offset_size};
    unit.language = cb_die_number(root, DW_AT_language);
    unit.ranges.bytes = sections[version < 5 ? CB_DEBUG_RANGES : CB_DEBUG_RNGLISTS];
    if (file->is_split) {
        unit.context = file->skeleton.context;
        unit.context.is_split = true;
        if (version < 5)
            unit.ranges.bytes = file->skeleton.split_ranges;
        /* The tables follow the headers of the sections. */
        unit.ranges.table = unit.location_table = offset_size == 4 ? 12 : 20;
    } else {
        unit.context.addresses = cb_cursor_from(
            sections[CB_DEBUG_ADDR],
            section_offset(root, version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base));
        read_address(root, &unit.context, DW_AT_low_pc, &unit.context.base_address);
        unit.split_ranges =
            cb_cursor_from(sections[CB_DEBUG_RANGES], section_offset(root, DW_AT_GNU_ranges_base));
        unit.ranges.table = section_offset(root, DW_AT_rnglists_base);
        unit.location_table = section_offset(root, DW_AT_loclists_base);
    }
    unit.context.version = version;
    return unit;
}

/* Adds the units of .debug_info, or else of .debug_types. */
static void list_units(cb_die_file *file, bool is_info)
{
    for (Dwarf_Unsigned start = 0, next;; start = next) {
        Dwarf_Unsigned length, type_offset = 0;
        Dwarf_Half version, address_size, offset_size, extension_size, kind;
        Dwarf_Off abbreviations;
        Dwarf_Sig8 signature = {0};
        Dwarf_Die handle;
        if (!OK(dwarf_next_cu_header_d(file->debug, is_info, &length, &version, &abbreviations,
                                       &address_size, &offset_size, &extension_size, &signature,
                                       &type_offset, &next, &kind, NULL)) ||
            !OK(dwarf_siblingof_b(file->debug, NULL, is_info, &handle, NULL)))
            return;
        CB_AUTO_DIE root = {file, handle};
        struct unit unit = describe_unit(root, version, offset_size);
        uint64_t id;
        memcpy(&id, signature.signature, sizeof(id));
        unit.header.size = length;
        unit.header.is_type_unit = cb_die_tag(root) == DW_TAG_type_unit;
        if (!unit.header.is_type_unit)
            unit.header.split_id = version < 5 ? cb_die_number(root, DW_AT_GNU_dwo_id) : id;
        uintptr_t type = (start + type_offset) | (is_info ? 0 : IN_TYPES);
        if (!cb_vector_push(&file->units, unit) ||
            (unit.header.is_type_unit && !cb_map_put(&file->types, id, 0, (void *)type)))
            return;
    }
}

static cb_die_file *create_file(cb_die_file initial)
{
    cb_die_file *file = malloc(sizeof(*file));
    if (!file || !(initial.reader = cb_libdwarf_create(&initial.sections, initial.is_split))) {
        free(file);
        return NULL;
    }
    *file = initial;
    file->debug = cb_libdwarf_handle(file->reader);
    list_units(file, true);
    if (file->sections.of[CB_DEBUG_TYPES].left)
        list_units(file, false);
    return file;
}

cb_die_file *cb_die_file_create(const struct cb_elf_file *elf)
{
    return create_file((cb_die_file){.elf = *elf, .sections = cb_module_sections(elf)});
}

cb_die_file *cb_die_file_create_split(const struct cb_dwarf_sections *sections,
                                      struct cb_die skeleton, struct cb_type_finder finder)
{
    return create_file((cb_die_file){
        .sections = *sections, .is_split = true, .skeleton = *unit_of(skeleton), .finder = finder});
}

const struct cb_unit_header *cb_die_file_unit(const cb_die_file *file, size_t index)
{
    return file && index < file->units.count ? &file->units.items[index].header : NULL;
}

struct cb_die cb_die_file_type(cb_die_file *file, uint64_t signature)
{
    return cb_die_at(file, (uintptr_t)cb_map_get(&file->types, signature, 0));
}

uint64_t cb_die_root_offset(struct cb_die die)
{
    return unit_of(die)->header.offset;
}

struct cb_die cb_die_at(cb_die_file *file, uint64_t offset)
{
    if (file && offset & IN_SUPPLEMENT)
        file = file->supplemented ? file : file->supplement;
    else if (file && file->supplemented)
        file = file->supplemented;
    bool is_info = !(offset & IN_TYPES);
    offset &= ~(IN_SUPPLEMENT | IN_TYPES);
    Dwarf_Die found;
    bool exists = file && offset && OK(dwarf_offdie_b(file->debug, offset, is_info, &found, NULL));
    return (struct cb_die){file, exists ? found : NULL};
}

void cb_die_deinit(struct cb_die *die)
{
    if (die->handle)
        dwarf_dealloc_die(CB_TAKE(die->handle));
}

struct cb_die cb_die_child(struct cb_die die)
{
    Dwarf_Die child;
    bool exists = die.handle && OK(dwarf_child(die.handle, &child, NULL));
    return (struct cb_die){die.file, exists ? child : NULL};
}

struct cb_die cb_die_sibling(struct cb_die die)
{
    Dwarf_Die next;
    bool exists =
        die.handle && OK(dwarf_siblingof_b(die.file->debug, die.handle,
                                           dwarf_get_die_infotypes_flag(die.handle), &next, NULL));
    struct cb_die sibling = {die.file, exists ? next : NULL};
    if (cb_die_offset(sibling) <= cb_die_offset(die))
        cb_die_deinit(&sibling);
    return sibling;
}

unsigned cb_die_tag(struct cb_die die)
{
    Dwarf_Half tag;
    return die.handle && OK(dwarf_tag(die.handle, &tag, NULL)) ? tag : 0;
}

/* What is added to the offsets in the section that holds @p die. */
static uint64_t section_mark(struct cb_die die)
{
    return (die.file->supplemented ? IN_SUPPLEMENT : 0) |
           (dwarf_get_die_infotypes_flag(die.handle) ? 0 : IN_TYPES);
}

uint64_t cb_die_offset(struct cb_die die)
{
    Dwarf_Off offset;
    if (!die.handle || !OK(dwarf_dieoffset(die.handle, &offset, NULL)))
        return 0;
    return offset | section_mark(die);
}

unsigned cb_die_language(struct cb_die die)
{
    return unit_of(die)->language;
}

bool cb_die_has(struct cb_die die, unsigned attribute)
{
    Dwarf_Bool has;
    return die.handle && OK(dwarf_hasattr(die.handle, attribute, &has, NULL)) && has;
}

const char *cb_die_string(struct cb_die die, unsigned attribute)
{
    AUTO_ATTRIBUTE found = find_attribute(die, attribute);
    unsigned form = form_of(found);
    /* libdwarf would give an error text in place of the string. */
    if ((form == DW_FORM_GNU_strp_alt || form == DW_FORM_strp_sup) && !die.file->supplement)
        return NULL;
    char *text;
    return found && OK(dwarf_formstring(found, &text, NULL)) ? text : NULL;
}

uint64_t cb_die_number(struct cb_die die, unsigned attribute)
{
    AUTO_ATTRIBUTE found = find_attribute(die, attribute);
    Dwarf_Unsigned value;
    Dwarf_Signed signed_value;
    unsigned form = form_of(found);
    if (form == DW_FORM_sdata || form == DW_FORM_implicit_const)
        return OK(dwarf_formsdata(found, &signed_value, NULL)) ? signed_value : 0;
    return form && form != DW_FORM_exprloc && OK(dwarf_formudata(found, &value, NULL)) ? value : 0;
}

uint64_t cb_die_member_offset(struct cb_die member)
{
    AUTO_ATTRIBUTE found = find_attribute(member, DW_AT_data_member_location);
    Dwarf_Block *block;
    if (form_of(found) != DW_FORM_block1 || !OK(dwarf_formblock(found, &block, NULL)))
        return cb_die_number(member, DW_AT_data_member_location);
    /* DWARF 2 has an expression that adds the offset to the record's address. */
    struct cb_cursor expression = cb_cursor_over(block->bl_data, block->bl_len);
    unsigned operation = cb_cursor_u8(&expression);
    uint64_t offset = operation == DW_OP_plus_uconst || operation == DW_OP_constu
                          ? cb_cursor_uleb(&expression)
                          : 0;
    dwarf_dealloc(member.file->debug, block, DW_DLA_BLOCK);
    return offset;
}

/* The 2021 release of libdwarf steps over DW_FORM_ref_sup4 and 8, but cannot read them. */
static uint64_t supplement_offset(struct cb_die die, Dwarf_Attribute attribute, unsigned form)
{
    Dwarf_Off offset;
    if (form == DW_FORM_GNU_ref_alt)
        return OK(dwarf_global_formref(attribute, &offset, NULL)) ? offset : 0;
    if (!OK(dwarf_attr_offset(die.handle, attribute, &offset, NULL)))
        return 0;
    struct cb_cursor value = cb_cursor_from(die.file->sections.of[CB_DEBUG_INFO], offset);
    return form == DW_FORM_ref_sup4 ? cb_cursor_u32(&value) : cb_cursor_u64(&value);
}

static struct cb_die follow_signature(cb_die_file *file, Dwarf_Attribute attribute)
{
    Dwarf_Sig8 bytes;
    if (!OK(dwarf_formsig8(attribute, &bytes, NULL)))
        return (struct cb_die){file, NULL};
    uint64_t signature;
    memcpy(&signature, bytes.signature, sizeof(signature));
    struct cb_die type = cb_die_file_type(file, signature);
    return type.handle || !file->finder.find ? type
                                             : file->finder.find(file->finder.context, signature);
}

static struct cb_die follow(struct cb_die die, unsigned attribute)
{
    AUTO_ATTRIBUTE found = find_attribute(die, attribute);
    unsigned form = form_of(found);
    if (form == DW_FORM_GNU_ref_alt || form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8)
        return cb_die_at(die.file, supplement_offset(die, found, form) | IN_SUPPLEMENT);
    if (form == DW_FORM_ref_sig8)
        return follow_signature(die.file, found);
    Dwarf_Off offset;
    if (form < DW_FORM_ref_addr || form > DW_FORM_ref_udata ||
        !OK(dwarf_global_formref(found, &offset, NULL)))
        return (struct cb_die){die.file, NULL};
    return cb_die_at(die.file, offset | section_mark(die));
}

struct cb_die cb_die_follow(struct cb_die die, unsigned attribute)
{
    struct cb_die target = follow(die, attribute);
    /* A unit may refer to a stub of its own, which has the signature. */
    struct cb_die defined =
        attribute == DW_AT_type ? follow(target, DW_AT_signature) : (struct cb_die){0};
    if (defined.handle)
        cb_die_replace(&target, defined);
    return target;
}

static struct cb_die origin_of(struct cb_die die)
{
    struct cb_die origin = cb_die_follow(die, DW_AT_abstract_origin);
    if (!origin.handle)
        origin = cb_die_follow(die, DW_AT_specification);
    return origin.handle ? origin : cb_die_follow(die, DW_AT_signature);
}

struct cb_die cb_die_source_of(struct cb_die die, unsigned attribute)
{
    struct cb_die source =
        cb_die_has(die, attribute) ? cb_die_at(die.file, cb_die_offset(die)) : origin_of(die);
    for (int i = 0; i < LONGEST_ORIGIN_CHAIN && source.handle && !cb_die_has(source, attribute);
         i++)
        cb_die_replace(&source, origin_of(source));
    return source;
}

struct cb_die cb_die_declaration(struct cb_die die)
{
    struct cb_die last = cb_die_at(die.file, cb_die_offset(die));
    for (int i = 0; i < LONGEST_ORIGIN_CHAIN; i++) {
        struct cb_die origin = origin_of(last);
        if (!origin.handle)
            break;
        cb_die_replace(&last, origin);
    }
    return last;
}

const char *cb_die_name(struct cb_die die)
{
    const char *name = cb_die_string(die, DW_AT_name);
    if (name)
        return name;
    CB_AUTO_DIE source = cb_die_source_of(die, DW_AT_name);
    return cb_die_string(source, DW_AT_name);
}

struct cb_die cb_die_type(struct cb_die die)
{
    CB_AUTO_DIE source = cb_die_source_of(die, DW_AT_type);
    return cb_die_follow(source, DW_AT_type);
}

static struct cb_cursor find_list(const struct unit *unit, struct list_section section,
                                  Dwarf_Attribute attribute)
{
    uint64_t value = reference_of(attribute);
    unsigned form = form_of(attribute);
    if (form != DW_FORM_rnglistx && form != DW_FORM_loclistx)
        return cb_cursor_from(section.bytes, value);
    struct cb_cursor table = cb_cursor_from(section.bytes, section.table);
    struct cb_cursor entry = cb_cursor_from(table, value * unit->offset_size);
    return cb_cursor_from(table,
                          unit->offset_size == 4 ? cb_cursor_u32(&entry) : cb_cursor_u64(&entry));
}

void cb_die_ranges(struct cb_die die, cb_range_vector *ranges)
{
    const struct unit *unit = unit_of(die);
    AUTO_ATTRIBUTE list = find_attribute(die, DW_AT_ranges);
    uint64_t start, end;
    if (list) {
        cb_read_range_list(&unit->context, find_list(unit, unit->ranges, list), ranges);
    } else if (read_address(die, &unit->context, DW_AT_low_pc, &start)) {
        if (!read_address(die, &unit->context, DW_AT_high_pc, &end))
            end = start + cb_die_number(die, DW_AT_high_pc);
        cb_add_range(ranges, start, end);
    }
}

static struct cb_cursor location_section(cb_die_file *file, unsigned version)
{
    enum cb_dwarf_section kind = version < 5 ? CB_DEBUG_LOC : CB_DEBUG_LOCLISTS;
    struct cb_cursor *section = &file->sections.of[kind];
    if (!section->left && !file->is_split)
        *section = cb_elf_contents(&file->elf, cb_dwarf_section_name(kind, false));
    return *section;
}

void cb_die_locations(struct cb_die die, unsigned attribute, cb_dwarf_location_vector *locations)
{
    const struct unit *unit = unit_of(die);
    const struct cb_extent everywhere = {0, UINT64_MAX};
    AUTO_ATTRIBUTE found = find_attribute(die, attribute);
    unsigned form = form_of(found);
    Dwarf_Unsigned size;
    Dwarf_Ptr bytes;
    Dwarf_Block *block;
    if (form == DW_FORM_exprloc && OK(dwarf_formexprloc(found, &size, &bytes, NULL))) {
        cb_read_dwarf_location(&unit->context, cb_cursor_over(bytes, size), everywhere, locations);
    } else if (form == DW_FORM_block1 && OK(dwarf_formblock(found, &block, NULL))) {
        cb_read_dwarf_location(&unit->context, cb_cursor_over(block->bl_data, block->bl_len),
                               everywhere, locations);
        dwarf_dealloc(die.file->debug, block, DW_DLA_BLOCK);
    } else if (form == DW_FORM_sec_offset || form == DW_FORM_loclistx || form == DW_FORM_data4) {
        struct list_section section = {location_section(die.file, unit->context.version),
                                       unit->location_table};
        cb_read_dwarf_location_list(&unit->context, find_list(unit, section, found), locations);
    }
}

uint64_t cb_die_static_address(struct cb_die die)
{
    AUTO_ATTRIBUTE found = find_attribute(die, DW_AT_location);
    unsigned form = form_of(found);
    if (form != DW_FORM_exprloc && form != DW_FORM_block1)
        return 0;
    CB_AUTO_FREE cb_dwarf_location_vector locations = {0};
    cb_die_locations(die, DW_AT_location, &locations);
    bool is_static = locations.count && locations.items[0].kind == CB_AT_ADDRESS;
    return is_static ? locations.items[0].offset : 0;
}

/* If the unit's folder is named in a missing supplement, libdwarf puts "<DW_FORM_...>" for it. */
static const char *without_error_text(const char *path)
{
    const char *end = cb_starts_with(path, "<DW_FORM_") ? strstr(path, ">/") : NULL;
    return end ? end + 2 : path;
}

void cb_die_line_table(struct cb_die unit, struct cb_arena *arena, struct cb_line_table *table)
{
    if (!cb_die_has(unit, DW_AT_stmt_list))
        return;
    size_t first = cb_run_line_program(cb_cursor_from(unit.file->sections.of[CB_DEBUG_LINE],
                                                      section_offset(unit, DW_AT_stmt_list)),
                                       table);
    char **paths;
    Dwarf_Signed count;
    if (!OK(dwarf_srcfiles(unit.handle, &paths, &count, NULL)))
        return;
    while (table->files.count < first + count &&
           cb_vector_push(&table->files, (struct cb_line_file){0}))
        ;
    for (Dwarf_Signed i = 0; i < count; i++) {
        if (first + i < table->files.count)
            table->files.items[first + i].path =
                cb_arena_strdup(arena, without_error_text(paths[i]));
        dwarf_dealloc(unit.file->debug, paths[i], DW_DLA_STRING);
    }
    dwarf_dealloc(unit.file->debug, paths, DW_DLA_LIST);
}
