/* SPDX-License-Identifier: MIT */
#include "symbolize/types.h"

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

static uint64_t element_count(struct cb_die array, uint64_t first_index)
{
    uint64_t count = 1;
    CB_FOR_EACH_CHILD(range, array)
    {
        uint64_t first = cb_die_has(range, DW_AT_lower_bound)
                             ? cb_die_number(range, DW_AT_lower_bound)
                             : first_index;
        if (cb_die_has(range, DW_AT_upper_bound))
            count *= cb_die_number(range, DW_AT_upper_bound) + 1 - first;
        else
            count *= cb_die_number(range, DW_AT_count);
    }
    return count;
}

uint64_t cb_type_size(struct cb_die type, bool fortran)
{
    uint64_t count = 1;
    CB_AUTO_DIE bare = cb_type_strip(type);
    for (int i = 0; i < DEEPEST_TYPE && cb_die_tag(bare) == DW_TAG_array_type; i++) {
        /* Of a Fortran descriptor only the data pointer at its start matters. */
        if (cb_die_has(bare, DW_AT_data_location))
            return count * sizeof(void *);
        count *= element_count(bare, fortran);
        CB_AUTO_DIE element = cb_die_type(bare);
        cb_die_replace(&bare, cb_type_strip(element));
    }
    return count * (is_pointer(bare) ? sizeof(void *) : cb_die_number(bare, DW_AT_byte_size));
}

bool cb_type_append_name(struct cb_die type, bool with_keyword, struct cb_text *text)
{
    const char *name = cb_die_name(type);
    if (!name)
        return false;
    if (with_keyword && cb_die_tag(type) == DW_TAG_structure_type)
        cb_text_append(text, "struct ");
    cb_text_append_bytes(text, name, strcspn(name, "<"));
    return true;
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

/* The member that starts last without passing @p offset. An empty base loses to what follows. */
static struct cb_die member_at(struct cb_die record, uint64_t offset)
{
    uint64_t best = 0, best_start = 0;
    CB_FOR_EACH_CHILD(member, record)
    {
        uint64_t start = cb_die_number(member, DW_AT_data_member_location);
        if (is_data_member(member) && !cb_die_has(member, DW_AT_bit_size) && start <= offset &&
            start >= best_start) {
            best = cb_die_offset(member);
            best_start = start;
        }
    }
    return cb_die_at(record.file, best);
}

/* Standard libraries give their members reserved names. */
static bool is_reserved(const char *name)
{
    return name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
}

struct cb_die cb_type_append_path(struct cb_die type, uint64_t offset, const char *separator,
                                  struct cb_text *path)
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
            cb_text_append(path, fortran ? "" : "[]");
        } else if (cb_is_record_tag(tag)) {
            CB_AUTO_DIE member = member_at(bare, offset);
            if (!member.handle || offset >= cb_die_number(bare, DW_AT_byte_size))
                break;
            const char *name = cb_die_name(member);
            if (name && is_reserved(name))
                return bare;
            if (name) {
                cb_text_append(path, separator);
                cb_text_append(path, name);
                separator = fortran ? "%" : ".";
            }
            offset -= cb_die_number(member, DW_AT_data_member_location);
            inner = cb_die_type(member);
        } else {
            break;
        }
        cb_die_replace(&bare, cb_type_strip(inner));
    }
    cb_die_deinit(&bare);
    return bare;
}
