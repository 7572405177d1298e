/* SPDX-License-Identifier: MIT */
#include "symbolize/dwarf/rust_types.h"

#include <ctype.h>

#include "base/words.h"
#include "symbolize/dwarf/types.h"

enum {
    /* Damaged types can contain themselves. */
    DEEPEST_NESTING = 16,
    LONGEST_READABLE_NAME = 56,
};

/* The length of a type argument that source code leaves out, with the comma before it, or 0. */
static size_t default_argument_length(const char *text)
{
    static const char *const defaults[] = {", alloc::alloc::Global",
                                           ", std::hash::random::RandomState",
                                           ", std::collections::hash::map::RandomState"};
    for (size_t i = 0; i < CB_ARRAY_SIZE(defaults); i++) {
        if (cb_starts_with(text, defaults[i]))
            return strlen(defaults[i]);
    }
    return 0;
}

/* The length of "vec::" or "{impl#2}::" at @p text, or 0. */
static size_t qualifier_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] & 0x80 ||
           (text[length] && strchr("_{#}", text[length])))
        length++;
    return length && cb_starts_with(text + length, "::") ? length + strlen("::") : 0;
}

/* Type arguments that are nested deeper than @p deepest become "...". */
static struct cb_short_text shorten(const char *name, unsigned deepest)
{
    struct cb_short_text text = {0};
    unsigned depth = 0;
    for (const char *next = name; *next;) {
        size_t skipped = default_argument_length(next) ?: qualifier_length(next);
        if (skipped) {
            next += skipped;
            continue;
        }
        if (*next == '>' && depth && next[-1] != '-')
            depth--;
        if (depth <= deepest)
            cb_short_text_append_bytes(&text, next, 1);
        if (*next++ == '<' && depth++ == deepest)
            cb_short_text_append(&text, "...");
    }
    return text;
}

void cb_rust_append_name(const char *name, struct cb_short_text *text)
{
    unsigned deepest = DEEPEST_NESTING;
    struct cb_short_text shorter = shorten(name, deepest);
    while (shorter.length > LONGEST_READABLE_NAME && deepest)
        shorter = shorten(name, --deepest);
    cb_short_text_append(text, shorter.chars);
}

const char *cb_rust_member_name(const char *name)
{
    return name && cb_starts_with(name, "__") && isdigit((unsigned char)name[2]) ? name + 2 : name;
}

bool cb_rust_is_library_type(struct cb_dwarf *dwarf, struct cb_die record)
{
    /* Pointers to slices and to trait objects are records outside any namespace. */
    const char *name = cb_die_name(record) ?: "";
    if (*name == '&' || *name == '*' || cb_starts_with(name, "alloc::"))
        return true;
    const char *crate = "";
    CB_AUTO_DIE outer = cb_dwarf_parent(dwarf, record);
    for (; outer.handle; cb_die_replace(&outer, cb_dwarf_parent(dwarf, outer))) {
        if (cb_die_tag(outer) == DW_TAG_namespace)
            crate = cb_die_name(outer) ?: "";
    }
    return cb_is_word_in(crate, "std core alloc hashbrown");
}

static bool is_one_of(struct cb_die type, const char *generics)
{
    const char *name = cb_die_name(type) ?: "";
    return cb_find_word(name, strcspn(name, "<"), generics, strncmp);
}

struct cb_die cb_rust_unwrap(struct cb_dwarf *dwarf, struct cb_die type)
{
    struct cb_die inner = cb_die_at(type.file, cb_die_offset(type));
    for (unsigned i = 0;
         i < DEEPEST_NESTING && is_one_of(inner, "MaybeUninit ManuallyDrop UnsafeCell Cell") &&
         cb_rust_is_library_type(dwarf, inner);
         i++)
        cb_die_replace(&inner, cb_type_first_argument(inner));
    return inner;
}

struct cb_die cb_rust_variants(struct cb_die type)
{
    CB_FOR_EACH_CHILD(child, type)
    {
        if (cb_die_tag(child) == DW_TAG_variant_part)
            return cb_die_at(child.file, cb_die_offset(child));
    }
    return (struct cb_die){0};
}

bool cb_rust_shows_members(struct cb_dwarf *dwarf, struct cb_die record)
{
    CB_AUTO_DIE inner = cb_rust_unwrap(dwarf, record);
    for (unsigned i = 0; i < DEEPEST_NESTING && cb_is_record_tag(cb_die_tag(inner)); i++) {
        if (!cb_rust_is_library_type(dwarf, inner)) {
            CB_AUTO_DIE variants = cb_rust_variants(inner);
            return !variants.handle;
        }
        if (!is_one_of(inner, "RefCell Mutex RwLock"))
            return is_one_of(inner, "RcInner RcBox ArcInner LeafNode InternalNode Node");
        CB_AUTO_DIE guarded = cb_type_first_argument(inner);
        cb_die_replace(&inner, cb_rust_unwrap(dwarf, guarded));
    }
    return false;
}
