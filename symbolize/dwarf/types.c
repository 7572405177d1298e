/* SPDX-License-Identifier: MIT */
#include "symbolize/dwarf/types.h"

#include "symbolize/dwarf/rust_types.h"
#include "symbolize/elf/demangle.h"

/* Damaged types can contain themselves. */
enum {
    DEEPEST_TYPE = 16,
    DEEPEST_OWNER = 3
};

struct cb_die cb_type_strip(struct cb_die type)
{
    struct cb_die bare = cb_die_at(type.file, cb_die_offset(type));
    for (int i = 0; i < DEEPEST_TYPE; i++) {
        unsigned tag = cb_die_tag(bare);
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
            tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type)
            break;
        cb_die_replace(&bare, cb_die_type(bare));
    }
    return bare;
}

static bool is_pointer(struct cb_die bare)
{
    unsigned tag = cb_die_tag(bare);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

struct cb_die cb_type_pointee(struct cb_die type)
{
    CB_AUTO_DIE bare = cb_type_strip(type);
    return is_pointer(bare) ? cb_die_type(bare) : (struct cb_die){0};
}

enum cb_pointer_kind cb_type_pointer_kind(struct cb_die type)
{
    CB_AUTO_DIE bare = cb_type_strip(type);
    if (cb_die_tag(bare) != DW_TAG_pointer_type)
        return CB_NOT_A_POINTER;
    CB_AUTO_DIE pointee = cb_die_type(bare);
    cb_die_replace(&pointee, cb_type_strip(pointee));
    if (!pointee.handle)
        return CB_POINTS_TO_VOID;
    return cb_is_record_tag(cb_die_tag(pointee)) ? CB_POINTS_TO_RECORD : CB_POINTS_TO_OTHER;
}

static uint64_t length_of(struct cb_die range, uint64_t first_index)
{
    if (!cb_die_has(range, DW_AT_upper_bound))
        return cb_die_number(range, DW_AT_count);
    if (cb_die_has(range, DW_AT_lower_bound))
        first_index = cb_die_number(range, DW_AT_lower_bound);
    return cb_die_number(range, DW_AT_upper_bound) + 1 - first_index;
}

static uint64_t element_count(struct cb_die array, uint64_t first_index)
{
    uint64_t count = 1;
    CB_FOR_EACH_CHILD(range, array)
    {
        count *= length_of(range, first_index);
    }
    return count;
}

uint64_t cb_type_size(struct cb_die type, bool fortran)
{
    uint64_t count = 1;
    CB_AUTO_DIE bare = cb_type_strip(type);
    for (int i = 0; i < DEEPEST_TYPE && cb_die_tag(bare) == DW_TAG_array_type; i++) {
        /* Of a Fortran array's descriptor, only the data pointer at its start matters. */
        if (cb_die_has(bare, DW_AT_data_location))
            return count * sizeof(void *);
        count *= element_count(bare, fortran);
        CB_AUTO_DIE element = cb_die_type(bare);
        cb_die_replace(&bare, cb_type_strip(element));
    }
    return count * (is_pointer(bare) ? sizeof(void *) : cb_die_number(bare, DW_AT_byte_size));
}

bool cb_type_append_name(struct cb_die type, bool with_keyword, struct cb_short_text *text)
{
    const char *name = cb_die_name(type);
    if (!name)
        return false;
    if (cb_type_is_rust(type)) {
        cb_rust_append_name(name, text);
        return true;
    }
    if (with_keyword && cb_die_tag(type) == DW_TAG_structure_type)
        cb_short_text_append(text, "struct ");
    cb_short_text_append_bytes(text, name, strcspn(name, "<"));
    return true;
}

const char *cb_type_keyword(struct cb_die type)
{
    unsigned tag = cb_die_name(type) ? cb_die_tag(type) : 0;
    return tag == DW_TAG_structure_type     ? "struct "
           : tag == DW_TAG_union_type       ? "union "
           : tag == DW_TAG_enumeration_type ? "enum "
                                            : "";
}

static void spell_bounds(struct cb_die array, bool fortran, struct cb_short_text *text)
{
    const char *before = fortran ? "(" : "[";
    CB_FOR_EACH_CHILD(range, array)
    {
        uint64_t length = cb_die_has(array, DW_AT_data_location) ? 0 : length_of(range, fortran);
        cb_short_text_append(text, before);
        if (length)
            cb_short_text_append_number(text, "", length, "");
        else if (fortran)
            cb_short_text_append(text, ":");
        before = fortran ? "," : "][";
    }
    cb_short_text_append(text, fortran ? ")" : "]");
}

static void spell(struct cb_die type, bool fortran, unsigned depth, struct cb_short_text *text)
{
    unsigned tag = cb_die_tag(type);
    const char *name = cb_die_name(type);
    if (name && cb_type_is_rust(type)) {
        cb_rust_append_name(name, text);
    } else if (name) {
        CB_CLEANUP(cb_arena_deinit) struct cb_arena scratch = {0};
        cb_short_text_append(text,
                             strchr(name, '<') ? cb_simplify_name(&scratch, name) ?: name : name);
    } else if (!type.handle || depth > DEEPEST_TYPE) {
        cb_short_text_append(text, "void");
    } else if (cb_is_record_tag(tag) || tag == DW_TAG_enumeration_type) {
        cb_short_text_append(text, tag == DW_TAG_union_type ? "union {...}"
                                   : cb_is_record_tag(tag)  ? "struct {...}"
                                                            : "enum {...}");
    } else if (tag == DW_TAG_array_type && cb_type_is_rust(type)) {
        CB_AUTO_DIE element = cb_die_type(type);
        cb_short_text_append(text, "[");
        spell(element, false, depth + 1, text);
        cb_short_text_append_number(text, "; ", element_count(type, 0), "]");
    } else if (tag == DW_TAG_subroutine_type) {
        cb_short_text_append(text, "function");
    } else if (tag == DW_TAG_string_type) {
        cb_short_text_append_number(text, "character(", cb_die_number(type, DW_AT_byte_size), ")");
    } else {
        CB_AUTO_DIE inner = cb_die_type(type);
        spell(inner, fortran, depth + 1, text);
        if (tag == DW_TAG_array_type)
            spell_bounds(type, fortran, text);
        else if (tag == DW_TAG_pointer_type)
            cb_short_text_append(text, fortran                          ? ", pointer"
                                       : cb_ends_with(text->chars, "*") ? "*"
                                                                        : " *");
        else if (is_pointer(type))
            cb_short_text_append(text, " &");
    }
}

void cb_type_spell(struct cb_die type, bool fortran, struct cb_short_text *text)
{
    spell(type, fortran, 0, text);
}

struct cb_die cb_type_first_argument(struct cb_die type)
{
    CB_AUTO_DIE bare = cb_type_strip(type);
    CB_FOR_EACH_CHILD(child, bare)
    {
        if (cb_die_tag(child) == DW_TAG_template_type_parameter)
            return cb_die_type(child);
    }
    return (struct cb_die){0};
}

static bool is_data_member(struct cb_die die)
{
    unsigned tag = cb_die_tag(die);
    return (tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
           !cb_die_has(die, DW_AT_declaration) && !cb_die_has(die, DW_AT_artificial);
}

static unsigned count_owners(struct cb_die record, unsigned depth)
{
    unsigned count = 0;
    CB_FOR_EACH_CHILD(member, record)
    {
        if (!is_data_member(member))
            continue;
        CB_AUTO_DIE type = cb_die_type(member);
        cb_die_replace(&type, cb_type_strip(type));
        if (cb_die_tag(type) == DW_TAG_pointer_type)
            count++;
        else if (cb_is_record_tag(cb_die_tag(type)))
            count += depth == DEEPEST_OWNER || cb_die_has(type, DW_AT_declaration) ||
                     count_owners(type, depth + 1);
        if (count && depth)
            break;
    }
    return count;
}

unsigned cb_type_count_owners(struct cb_die type)
{
    CB_AUTO_DIE bare = cb_type_strip(type);
    return count_owners(bare, 0);
}

/* The last member that starts by @p offset. An empty base class yields to the next member. */
static struct cb_die member_at(struct cb_die record, uint64_t offset)
{
    uint64_t best = 0, best_start = 0;
    CB_FOR_EACH_CHILD(member, record)
    {
        uint64_t start = cb_die_member_offset(member);
        if (is_data_member(member) && !cb_die_has(member, DW_AT_bit_size) && start <= offset &&
            start >= best_start) {
            best = cb_die_offset(member);
            best_start = start;
        }
    }
    return cb_die_at(record.file, best);
}

struct cb_die cb_type_append_path(struct cb_die type, uint64_t offset, const char *separator,
                                  struct cb_short_text *path)
{
    bool fortran = *separator == '%';
    struct cb_die bare = cb_type_strip(type);
    for (int i = 0; i < DEEPEST_TYPE; i++) {
        unsigned tag = cb_die_tag(bare);
        CB_AUTO_DIE inner = {0};
        if (is_pointer(bare) || cb_die_has(bare, DW_AT_data_location)) {
            if (offset)
                break;
            return bare;
        }
        if (tag == DW_TAG_array_type) {
            inner = cb_die_type(bare);
            uint64_t stride = cb_type_size(inner, fortran);
            if (!stride)
                break;
            offset %= stride;
            cb_short_text_append(path, fortran ? "" : "[]");
        } else if (cb_is_record_tag(tag)) {
            CB_AUTO_DIE member = member_at(bare, offset);
            if (!member.handle || offset >= cb_die_number(bare, DW_AT_byte_size))
                break;
            const char *name = cb_die_name(member);
            if (name && cb_is_reserved_name(name))
                return bare;
            if (name) {
                cb_short_text_append(path, separator);
                cb_short_text_append(path, name);
                separator = fortran ? "%" : ".";
            }
            offset -= cb_die_member_offset(member);
            inner = cb_die_type(member);
        } else {
            break;
        }
        cb_die_replace(&bare, cb_type_strip(inner));
    }
    cb_die_deinit(&bare);
    return bare;
}
