/* SPDX-License-Identifier: MIT */
#include "symbolize/die.h"

#include <libdwarf.h>

/* Releases named by date came before 0.1.0, which changed these calls. */
#ifdef DW_LIBDWARF_VERSION_MAJOR
#define start_reading(fd, ...) dwarf_init_b((fd), __VA_ARGS__)
#define finish_reading dwarf_finish
#define release_ranges dwarf_dealloc_ranges
#define release_locations dwarf_dealloc_loc_head_c
#else
#define start_reading(fd, ...) dwarf_init_b((fd), DW_DLC_READ, __VA_ARGS__)
#define finish_reading(file) dwarf_finish((file), NULL)
#define release_ranges dwarf_ranges_dealloc
#define release_locations dwarf_loc_head_c_dealloc
#endif

#define OK(call) ((call) == DW_DLV_OK)
#define AUTO_ATTRIBUTE CB_CLEANUP(release_attribute) Dwarf_Attribute

/* Damaged references can form a cycle. */
enum {
    LONGEST_ORIGIN_CHAIN = 8
};

/* Without a handler, libdwarf prints and aborts. The file owns the error. */
static void ignore_error(Dwarf_Error error __attribute__((unused)),
                         Dwarf_Ptr argument __attribute__((unused)))
{
}

cb_die_file *cb_die_file_create(int fd, cb_die_file *skeleton)
{
    Dwarf_Debug file = NULL;
    Dwarf_Error error = NULL;
    int status = start_reading(fd, DW_GROUPNUMBER_ANY, ignore_error, NULL, &file, &error);
    if (status == DW_DLV_ERROR)
        dwarf_dealloc_error(NULL, error);
    if (!OK(status))
        return NULL;
    if (skeleton)
        dwarf_set_tied_dbg(file, skeleton, NULL);
    return file;
}

void cb_die_file_destroy(cb_die_file *file)
{
    if (file)
        finish_reading(file);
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

struct cb_die cb_die_next_unit(cb_die_file *file, uint64_t *id_ret)
{
    Dwarf_Unsigned length, type_offset, next;
    Dwarf_Half version, address_size, offset_size, extension_size, type;
    Dwarf_Off abbreviations;
    Dwarf_Sig8 id = {0};
    Dwarf_Die root;
    if (!OK(dwarf_next_cu_header_d(file, true, &length, &version, &abbreviations, &address_size,
                                   &offset_size, &extension_size, &id, &type_offset, &next, &type,
                                   NULL)) ||
        !OK(dwarf_siblingof_b(file, NULL, true, &root, NULL)))
        return (struct cb_die){0};
    struct cb_die die = {file, root};
    memcpy(id_ret, id.signature, sizeof(*id_ret));
    if (version < 5)
        *id_ret = cb_die_number(die, DW_AT_GNU_dwo_id);
    return die;
}

struct cb_die cb_die_at(cb_die_file *file, uint64_t offset)
{
    Dwarf_Die found;
    bool exists = file && offset && OK(dwarf_offdie_b(file, offset, true, &found, NULL));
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
    bool exists = die.handle && OK(dwarf_siblingof_b(die.file, die.handle, true, &next, NULL));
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

uint64_t cb_die_offset(struct cb_die die)
{
    Dwarf_Off offset;
    return die.handle && OK(dwarf_dieoffset(die.handle, &offset, NULL)) ? offset : 0;
}

unsigned cb_die_version(struct cb_die die)
{
    Dwarf_Half version, offset_size;
    return die.handle && OK(dwarf_get_version_of_die(die.handle, &version, &offset_size)) ? version
                                                                                          : 0;
}

bool cb_die_has(struct cb_die die, unsigned attribute)
{
    Dwarf_Bool has;
    return die.handle && OK(dwarf_hasattr(die.handle, attribute, &has, NULL)) && has;
}

const char *cb_die_string(struct cb_die die, unsigned attribute)
{
    AUTO_ATTRIBUTE found = find_attribute(die, attribute);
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

uint64_t cb_die_low_pc(struct cb_die die)
{
    Dwarf_Addr address;
    return die.handle && OK(dwarf_lowpc(die.handle, &address, NULL)) ? address : 0;
}

struct cb_die cb_die_follow(struct cb_die die, unsigned attribute)
{
    AUTO_ATTRIBUTE found = find_attribute(die, attribute);
    unsigned form = form_of(found);
    Dwarf_Off offset;
    /* The other forms point into type units and supplementary files. */
    bool is_offset = form >= DW_FORM_ref_addr && form <= DW_FORM_ref_udata;
    return cb_die_at(die.file,
                     is_offset && OK(dwarf_global_formref(found, &offset, NULL)) ? offset : 0);
}

static struct cb_die origin_of(struct cb_die die)
{
    struct cb_die origin = cb_die_follow(die, DW_AT_abstract_origin);
    return origin.handle ? origin : cb_die_follow(die, DW_AT_specification);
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

/* Linkers move the ranges of discarded code to 0, to 1 or to the top of the address space. */
static void add_range(cb_range_vector *ranges, uint64_t start, uint64_t end)
{
    if (start > 1 && start < end)
        (void)cb_vector_push(ranges, (struct cb_range){start, end});
}

static void read_ranges_v4(struct cb_die die, uint64_t offset, uint64_t base,
                           cb_range_vector *ranges)
{
    Dwarf_Ranges *list;
    Dwarf_Signed count;
    Dwarf_Unsigned bytes;
    Dwarf_Off real_offset;
    if (!OK(dwarf_get_ranges_b(die.file, offset, die.handle, &real_offset, &list, &count, &bytes,
                               NULL)))
        return;
    for (Dwarf_Signed i = 0; i < count; i++) {
        if (list[i].dwr_type == DW_RANGES_ADDRESS_SELECTION)
            base = list[i].dwr_addr2;
        else if (list[i].dwr_type == DW_RANGES_ENTRY)
            add_range(ranges, base + list[i].dwr_addr1, base + list[i].dwr_addr2);
    }
    release_ranges(die.file, list, count);
}

static void read_ranges_v5(Dwarf_Attribute attribute, uint64_t value, uint64_t base,
                           cb_range_vector *ranges)
{
    Dwarf_Rnglists_Head list;
    Dwarf_Unsigned count, offset;
    if (!OK(dwarf_rnglists_get_rle_head(attribute, form_of(attribute), value, &list, &count,
                                        &offset, NULL)))
        return;
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        unsigned size, kind;
        Dwarf_Unsigned first, second, start, end;
        Dwarf_Bool unavailable = false;
        if (!OK(dwarf_get_rnglists_entry_fields_a(list, i, &size, &kind, &first, &second,
                                                  &unavailable, &start, &end, NULL)))
            break;
        /* libdwarf does not know the base of a split unit. */
        if (kind == DW_RLE_offset_pair)
            add_range(ranges, base + first, base + second);
        else if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx)
            base = start;
        else if (kind != DW_RLE_end_of_list && !unavailable)
            add_range(ranges, start, end);
    }
    dwarf_dealloc_rnglists_head(list);
}

void cb_die_ranges(struct cb_die die, uint64_t base, cb_range_vector *ranges)
{
    AUTO_ATTRIBUTE list = find_attribute(die, DW_AT_ranges);
    if (!list) {
        uint64_t start = cb_die_low_pc(die);
        Dwarf_Addr end;
        Dwarf_Half form;
        enum Dwarf_Form_Class form_class;
        if (start && OK(dwarf_highpc_b(die.handle, &end, &form, &form_class, NULL)))
            add_range(ranges, start, form_class == DW_FORM_CLASS_CONSTANT ? start + end : end);
        return;
    }
    Dwarf_Unsigned value;
    if (!OK(form_of(list) == DW_FORM_sec_offset ? dwarf_global_formref(list, &value, NULL)
                                                : dwarf_formudata(list, &value, NULL)))
        return;
    if (cb_die_version(die) >= 5)
        read_ranges_v5(list, value, base, ranges);
    else
        read_ranges_v4(die, value, base, ranges);
}

/* Reads the operation that starts a simple location. */
static bool start_location(struct cb_die die, unsigned operation, uint64_t operand,
                           struct cb_location *location)
{
    Dwarf_Addr address;
    location->offset = operand;
    location->indirect = false;
    if (operation >= DW_OP_reg0 && operation <= DW_OP_reg31) {
        location->kind = CB_IN_REGISTER;
        location->reg = operation - DW_OP_reg0;
        location->offset = 0;
    } else if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
        location->kind = CB_AT_REGISTER;
        location->reg = operation - DW_OP_breg0;
    } else if (operation == DW_OP_fbreg) {
        location->kind = CB_AT_FRAME_BASE;
    } else if (operation == DW_OP_call_frame_cfa) {
        location->kind = CB_AT_CALL_FRAME;
        location->offset = 0;
    } else if (operation == DW_OP_addr) {
        location->kind = CB_AT_ADDRESS;
    } else if ((operation == DW_OP_addrx || operation == DW_OP_GNU_addr_index) &&
               OK(dwarf_debug_addr_index_to_addr(die.handle, operand, &address, NULL))) {
        location->kind = CB_AT_ADDRESS;
        location->offset = address;
    } else {
        return false;
    }
    return true;
}

static void read_expression(struct cb_die die, Dwarf_Locdesc_c expression, size_t length,
                            struct cb_range code, cb_location_vector *locations)
{
    struct cb_location location = {.code = code};
    enum {
        EMPTY,
        SIMPLE,
        COMPLEX
    } state = EMPTY;
    for (size_t i = 0; i < length; i++) {
        Dwarf_Small operation;
        Dwarf_Unsigned operand, second, third, branch;
        if (!OK(dwarf_get_location_op_value_c(expression, i, &operation, &operand, &second, &third,
                                              &branch, NULL)))
            return;
        if (operation == DW_OP_piece) {
            location.piece_size = operand;
            if (state == SIMPLE && !cb_vector_push(locations, location))
                return;
            location.piece_offset += operand;
            state = EMPTY;
        } else if (state == EMPTY) {
            state = start_location(die, operation, operand, &location) ? SIMPLE : COMPLEX;
        } else if (operation == DW_OP_deref && !location.indirect) {
            location.indirect = true;
        } else if (operation == DW_OP_plus_uconst && !location.indirect) {
            location.offset += operand;
        } else {
            state = COMPLEX;
        }
    }
    if (state == SIMPLE)
        (void)cb_vector_push(locations, location);
}

void cb_die_locations(struct cb_die die, unsigned attribute, cb_location_vector *locations)
{
    AUTO_ATTRIBUTE found = find_attribute(die, attribute);
    Dwarf_Loc_Head_c list;
    Dwarf_Unsigned count;
    if (!found || !OK(dwarf_get_loclist_c(found, &list, &count, NULL)))
        return;
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        Dwarf_Small kind, source;
        Dwarf_Unsigned first, second, length, expression_offset, entry_offset;
        Dwarf_Bool unavailable = false;
        Dwarf_Addr start, end;
        Dwarf_Locdesc_c expression;
        if (!OK(dwarf_get_locdesc_entry_d(list, i, &kind, &first, &second, &unavailable, &start,
                                          &end, &length, &expression, &source, &expression_offset,
                                          &entry_offset, NULL)))
            break;
        if (source == DW_LKIND_expression)
            read_expression(die, expression, length, (struct cb_range){0, UINT64_MAX}, locations);
        else if (!unavailable)
            read_expression(die, expression, length, (struct cb_range){start, end}, locations);
    }
    release_locations(list);
}

uint64_t cb_die_static_address(struct cb_die die)
{
    AUTO_ATTRIBUTE found = find_attribute(die, DW_AT_location);
    unsigned form = form_of(found);
    if (form != DW_FORM_exprloc && form != DW_FORM_block1)
        return 0;
    CB_AUTO_FREE cb_location_vector locations = {0};
    cb_die_locations(die, DW_AT_location, &locations);
    bool is_static = locations.count && locations.items[0].kind == CB_AT_ADDRESS;
    return is_static ? locations.items[0].offset : 0;
}

static void read_files(struct cb_die unit, Dwarf_Line_Context context, struct cb_arena *arena,
                       struct cb_line_table *table)
{
    Dwarf_Signed first, listed, end, count;
    char **paths;
    if (!OK(dwarf_srclines_files_indexes(context, &first, &listed, &end, NULL)) ||
        (first && !cb_vector_push(&table->files, (struct cb_line_file){0})) ||
        !OK(dwarf_srcfiles(unit.handle, &paths, &count, NULL)))
        return;
    bool has_room = cb_vector_reserve(&table->files, (size_t)count + 1);
    for (Dwarf_Signed i = 0; i < count; i++) {
        struct cb_line_file file = {.path = cb_arena_strdup(arena, paths[i])};
        dwarf_dealloc(unit.file, paths[i], DW_DLA_STRING);
        const char *name;
        Dwarf_Unsigned folder, modified, size;
        Dwarf_Form_Data16 *md5 = NULL;
        file.has_md5 = OK(dwarf_srclines_files_data_b(context, first + i, &name, &folder, &modified,
                                                      &size, &md5, NULL)) &&
                       md5;
        if (file.has_md5)
            memcpy(file.md5, md5, sizeof(file.md5));
        if (has_room)
            table->files.items[table->files.count++] = file;
    }
    dwarf_dealloc(unit.file, paths, DW_DLA_LIST);
}

/* At one address, the end of a sequence comes first and the row that applies comes last. */
static int compare_rows(const void *left, const void *right)
{
    const struct cb_line_row *a = left, *b = right;
    return CB_COMPARE(a->address, b->address) ?: CB_COMPARE(a->order, b->order);
}

static void read_rows(Dwarf_Line_Context context, struct cb_line_table *table)
{
    Dwarf_Line *lines;
    Dwarf_Signed count;
    if (!OK(dwarf_srclines_from_linecontext(context, &lines, &count, NULL)) ||
        !cb_vector_reserve(&table->rows, (size_t)count))
        return;
    bool starts_sequence = true, discarded = false;
    for (Dwarf_Signed i = 0; i < count; i++) {
        Dwarf_Addr address;
        Dwarf_Unsigned file, line, column;
        Dwarf_Bool ends;
        if (!OK(dwarf_lineaddr(lines[i], &address, NULL)) ||
            !OK(dwarf_line_srcfileno(lines[i], &file, NULL)) ||
            !OK(dwarf_lineno(lines[i], &line, NULL)) ||
            !OK(dwarf_lineoff_b(lines[i], &column, NULL)) ||
            !OK(dwarf_lineendsequence(lines[i], &ends, NULL)))
            break;
        if (starts_sequence)
            discarded = !address;
        else if (!discarded && table->rows.items[table->rows.count - 1].address == address)
            table->rows.count--;
        starts_sequence = ends;
        if (!discarded)
            table->rows.items[table->rows.count++] = (struct cb_line_row){
                address, ends ? UINT32_MAX : file, line, column, ends ? 0 : i + 1};
    }
    cb_vector_sort(&table->rows, compare_rows);
}

void cb_die_line_table(struct cb_die unit, struct cb_arena *arena, struct cb_line_table *table)
{
    Dwarf_Unsigned version;
    Dwarf_Small table_count;
    Dwarf_Line_Context context;
    if (!unit.handle || !OK(dwarf_srclines_b(unit.handle, &version, &table_count, &context, NULL)))
        return;
    read_files(unit, context, arena, table);
    read_rows(context, table);
    dwarf_srclines_dealloc_b(context);
}
