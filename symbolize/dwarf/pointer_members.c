/* SPDX-License-Identifier: MIT */
#include "symbolize/dwarf/pointer_members.h"

#include "symbolize/dwarf/types.h"

/* Damaged types can contain themselves. */
enum {
    DEEPEST_MEMBER = 24,
    MOST_VISITS = 2000
};

struct descent {
    struct cb_dwarf *dwarf;
    struct cb_short_text *label;
    /** The offset lies past the type, and so can only be in an array at its end. */
    bool may_overrun;
    /** The label is the pointer's typedef, which all members of that type share. */
    bool has_typedef;
    unsigned visits;
};

static struct cb_die descend(struct descent *descent, struct cb_die type, uint64_t offset,
                             unsigned depth);

/** Rust keeps the elements of a vector behind a pointer to bytes. */
static bool erases_element_type(struct cb_die record)
{
    return cb_starts_with(cb_die_name(record) ?: "", "RawVec<");
}

static void label_typedef(struct descent *descent, struct cb_die pointer)
{
    CB_AUTO_DIE qualified = cb_die_type(pointer);
    struct cb_die named = cb_die_tag(pointer) == DW_TAG_const_type ? qualified : pointer;
    const char *name = cb_die_tag(named) == DW_TAG_typedef ? cb_die_name(named) : NULL;
    *descent->label = (struct cb_short_text){0};
    if ((descent->has_typedef = name && !cb_is_reserved_name(name)))
        cb_short_text_append(descent->label, name);
}

/** The outermost member counts. Those of a library mean nothing to the user. */
static void label_member(struct descent *descent, struct cb_die record, struct cb_die member)
{
    const char *name = cb_die_name(member);
    bool is_hidden =
        cb_is_library_record(descent->dwarf, record) || (name && cb_is_reserved_name(name));
    descent->has_typedef &= !is_hidden;
    struct cb_short_text label = {0};
    if (descent->has_typedef ||
        (!is_hidden && (!name || !cb_type_append_name(record, false, &label))))
        return;
    if (!is_hidden) {
        cb_short_text_append(&label, ".");
        cb_short_text_append(&label, name);
        cb_short_text_append(&label, "[]");
    }
    *descent->label = label;
}

/** Members of a union or of an enum's variants overlap. They have to agree. */
static struct cb_die descend_members(struct descent *descent, struct cb_die record,
                                     struct cb_die parent, uint64_t offset, unsigned depth)
{
    struct cb_die found = {0};
    CB_FOR_EACH_CHILD(child, parent)
    {
        unsigned tag = cb_die_tag(child);
        CB_AUTO_DIE pointee = {0};
        if (tag == DW_TAG_variant_part || tag == DW_TAG_variant) {
            pointee = depth < DEEPEST_MEMBER
                          ? descend_members(descent, record, child, offset, depth + 1)
                          : pointee;
        } else if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
                   !cb_die_has(child, DW_AT_declaration) && cb_die_member_offset(child) <= offset) {
            CB_AUTO_DIE type = cb_die_type(child);
            pointee = descend(descent, type, offset - cb_die_member_offset(child), depth + 1);
            if (pointee.handle)
                label_member(descent, record, child);
        }
        if (pointee.handle && found.handle && cb_die_offset(pointee) != cb_die_offset(found)) {
            cb_die_deinit(&found);
            break;
        }
        if (pointee.handle && !found.handle)
            found = cb_die_at(pointee.file, cb_die_offset(pointee));
    }
    return found;
}

static struct cb_die descend(struct descent *descent, struct cb_die type, uint64_t offset,
                             unsigned depth)
{
    struct cb_die none = {0};
    if (depth > DEEPEST_MEMBER || ++descent->visits > MOST_VISITS)
        return none;
    CB_AUTO_DIE bare = cb_type_define(descent->dwarf, type);
    uint64_t size = cb_type_size(bare, false);
    if (cb_die_tag(bare) == DW_TAG_array_type) {
        CB_AUTO_DIE element = cb_die_type(bare);
        uint64_t stride = cb_type_size(element, false);
        /* An array of one element or none at a record's end may have any length. */
        return stride && (offset < size || size <= stride * descent->may_overrun)
                   ? descend(descent, element, offset % stride, depth + 1)
                   : none;
    }
    if (offset >= size && !(descent->may_overrun && !depth))
        return none;
    if (cb_is_record_tag(cb_die_tag(bare))) {
        struct cb_die found = descend_members(descent, bare, bare, offset, depth);
        if (found.handle && erases_element_type(bare))
            cb_die_replace(&found, cb_type_first_argument(bare));
        return found;
    }
    struct cb_die pointee = offset ? none : cb_type_pointee(bare);
    if (pointee.handle)
        label_typedef(descent, type);
    return pointee;
}

struct cb_die cb_pointee_at(struct cb_dwarf *dwarf, struct cb_die type, uint64_t offset,
                            struct cb_short_text *label_ret)
{
    *label_ret = (struct cb_short_text){0};
    CB_AUTO_DIE bare = cb_type_define(dwarf, type);
    struct descent descent = {dwarf, label_ret, .may_overrun = offset >= cb_type_size(bare, false)};
    return descend(&descent, type, offset, 0);
}
