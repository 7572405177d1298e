/* SPDX-License-Identifier: MIT */
#include "symbolize/naming/classes.h"

#include "base/words.h"
#include "symbolize/dwarf/types.h"

/* Damaged types can derive from themselves. */
enum {
    DEEPEST_BASE = 4
};

struct cb_die cb_class_of(struct cb_dwarf *dwarf, const struct cb_dwarf_scope *scope)
{
    /* An inlined copy may leave parameters out. */
    CB_AUTO_DIE function = cb_dwarf_scope_die(scope);
    CB_AUTO_DIE original = cb_die_follow(function, DW_AT_abstract_origin);
    CB_FOR_EACH_CHILD(child, original.handle ? original : function)
    {
        if (cb_die_tag(child) != DW_TAG_formal_parameter)
            continue;
        const char *name = cb_die_name(child) ?: "";
        if (strcmp(name, "this") != 0 && (strcmp(name, "self") != 0 || !cb_is_rust(scope)))
            break;
        CB_AUTO_DIE type = cb_die_type(child);
        CB_AUTO_DIE pointee = cb_type_pointee(type);
        return cb_type_define(dwarf, pointee.handle ? pointee : type);
    }
    return (struct cb_die){0};
}

bool cb_is_rust(const struct cb_dwarf_scope *scope)
{
    CB_AUTO_DIE die = cb_dwarf_scope_die(scope);
    return cb_die_language(die) == DW_LANG_Rust;
}

const char *cb_record_name(struct cb_die type)
{
    CB_AUTO_DIE bare = cb_type_strip(type);
    return cb_is_record_tag(cb_die_tag(bare)) ? cb_die_name(bare) ?: cb_die_name(type) : NULL;
}

static bool is_field(struct cb_die die)
{
    return cb_die_tag(die) == DW_TAG_member && cb_die_name(die) &&
           !cb_die_has(die, DW_AT_declaration) && !cb_die_has(die, DW_AT_artificial);
}

static bool is_of_class(struct cb_die member, const char *class_name)
{
    CB_AUTO_DIE type = cb_die_type(member);
    return strcmp(cb_record_name(type) ?: "", class_name) == 0;
}

size_t cb_root_of_path(const char **path)
{
    *path += strspn(*path, "*(");
    return strcspn(*path, ".-[()%");
}

static struct cb_die find_member(struct cb_dwarf *dwarf, struct cb_die record, const char *name,
                                 size_t length, unsigned depth)
{
    CB_FOR_EACH_CHILD(member, record)
    {
        if (is_field(member) && cb_find_word(name, length, cb_die_name(member), strncmp))
            return cb_die_type(member);
        if (cb_die_tag(member) != DW_TAG_inheritance || depth == DEEPEST_BASE)
            continue;
        CB_AUTO_DIE base = cb_die_type(member);
        cb_die_replace(&base, cb_type_define(dwarf, base));
        struct cb_die inherited = find_member(dwarf, base, name, length, depth + 1);
        if (inherited.handle)
            return inherited;
    }
    return (struct cb_die){0};
}

struct cb_die cb_member_type(struct cb_dwarf *dwarf, struct cb_die record, const char *path)
{
    size_t length = cb_root_of_path(&path);
    return find_member(dwarf, record, path, length, 0);
}

size_t cb_members_of_class(struct cb_die record, const char *class_name, const char **names,
                           size_t capacity)
{
    size_t count = 0;
    CB_FOR_EACH_CHILD(member, record)
    {
        if (count < capacity && is_field(member) && is_of_class(member, class_name))
            names[count++] = cb_die_name(member);
    }
    return count;
}

static unsigned count_members(struct cb_dwarf *dwarf, struct cb_die record, uint64_t type_offset,
                              unsigned depth)
{
    unsigned count = 0;
    CB_FOR_EACH_CHILD(member, record)
    {
        bool is_base = cb_die_tag(member) == DW_TAG_inheritance && depth < DEEPEST_BASE;
        if (!is_base && !is_field(member))
            continue;
        CB_AUTO_DIE type = cb_die_type(member);
        cb_die_replace(&type, is_base ? cb_type_define(dwarf, type) : cb_type_strip(type));
        count += is_base ? count_members(dwarf, type, type_offset, depth + 1)
                         : cb_die_offset(type) == type_offset;
    }
    return count;
}

unsigned cb_count_members_of_type(struct cb_dwarf *dwarf, struct cb_die record, struct cb_die type)
{
    CB_AUTO_DIE bare = cb_type_strip(type);
    return bare.handle ? count_members(dwarf, record, cb_die_offset(bare), 0) : 0;
}

bool cb_is_or_extends(struct cb_die record, const char *class_name)
{
    CB_FOR_EACH_CHILD(member, record)
    {
        if (cb_die_tag(member) == DW_TAG_inheritance && is_of_class(member, class_name))
            return true;
    }
    return strcmp(cb_die_name(record) ?: "", class_name) == 0;
}

bool cb_has_one_kind_of_pointer(struct cb_die record)
{
    uint64_t kind = 0;
    unsigned count = 0;
    CB_FOR_EACH_CHILD(member, record)
    {
        CB_AUTO_DIE type = is_field(member) ? cb_die_type(member) : (struct cb_die){0};
        if (!cb_type_pointer_kind(type))
            continue;
        cb_die_replace(&type, cb_type_pointee(type));
        cb_die_replace(&type, cb_type_strip(type));
        kind = count ? kind : cb_die_offset(type);
        count += cb_die_offset(type) == kind;
    }
    return count == cb_type_count_owners(record);
}

static struct cb_die own_template_argument(struct cb_die generic, unsigned number)
{
    CB_FOR_EACH_CHILD(child, generic)
    {
        if (cb_die_tag(child) == DW_TAG_template_type_parameter && !number--)
            return cb_die_type(child);
    }
    return (struct cb_die){0};
}

struct cb_die cb_template_argument(struct cb_die generic, unsigned number)
{
    /* A function may leave them to its abstract origin or its declaration. */
    CB_AUTO_DIE origin = cb_die_follow(generic, DW_AT_abstract_origin);
    CB_AUTO_DIE declaration = cb_die_declaration(generic);
    struct cb_die argument = own_template_argument(generic, number);
    if (!argument.handle)
        argument = own_template_argument(origin, number);
    return argument.handle ? argument : own_template_argument(declaration, number);
}
