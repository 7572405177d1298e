/* SPDX-License-Identifier: MIT */
/** @file Spells the name of a row from the variable that owns its blocks. */
#include "base/words.h"
#include "symbolize/elf/demangle.h"
#include "symbolize/naming/classes.h"
#include "symbolize/naming/inline_level.h"
#include "symbolize/naming/known_code.h"

enum {
    SHORTEST_NAME = 3,
    SHORT_NAME = 5,
    DEEPEST_SHOWN = 3,
};

bool cb_is_generic_member(const char *name)
{
    cb_root_of_path(&name);
    name += cb_starts_with(name, "m_") ? 2 : strspn(name, "_");
    size_t length = cb_root_of_path(&name);
    length -= length && name[length - 1] == '_';
    return cb_find_word(
        name, length,
        "p ptr mem data buf buffer bytes rep impl inner storage begin start key value "
        "items elems elements array list table vec dst out result",
        strncasecmp);
}

/* `entry` says less than "struct dictEntry", and `order` no less than "Order". */
static bool says_less_than(const char *variable, const char *record)
{
    const char *type = strrchr(record, ' ') ? strrchr(record, ' ') + 1 : record;
    size_t length = cb_root_of_path(&variable);
    struct cb_short_text word = {0};
    cb_short_text_append_bytes(&word, variable, length - cb_ends_with(variable, "_"));
    return !variable[length] && !strcasestr(word.chars, type) &&
           (word.length <= SHORT_NAME || cb_is_generic_name(word.chars) ||
            strcasestr(type, word.chars));
}

/* The program's own class, if the block is the storage of a variable with a very short name. */
static const char *class_to_show(const struct cb_inline_level *level, const char *variable)
{
    const char *made = level->given.class_name;
    return made && level->given.route == CB_ROUTE_RESULT && !strchr(made, '<') &&
                   strlen(variable) <= SHORTEST_NAME && !cb_is_inner_part(level->handover.part)
               ? made
               : NULL;
}

static bool is_plain_buffer(const struct cb_inline_level *level, const char *variable)
{
    CB_AUTO_DIE type = cb_local_type(cb_plain_local(level, variable));
    return cb_points_to_bytes(type) && cb_is_word_in(variable, "buf s str");
}

static void append_remark(struct cb_short_text *name, const char *opening, const char *remark)
{
    cb_short_text_append(name, opening);
    cb_short_text_append(name, remark);
    cb_short_text_append(name, ")");
}

struct cb_short_text cb_spell_owner(const struct cb_inline_level *level, const char *variable)
{
    const struct cb_handover *handover = &level->handover;
    struct cb_short_text name = {0};
    if (handover->part.depth && !handover->in_container && !handover->part.is_key)
        cb_short_text_append(&name, "*");

    const struct cb_local *root = cb_root_local(level, variable);
    CB_AUTO_DIE member =
        root ? (struct cb_die){0}
             : cb_member_type(level->frame.module->dwarf, level->class_type, variable);
    if (member.handle && *variable != '*' && *variable != '(' &&
        (handover->pool_growth || cb_is_generic_member(variable)) &&
        cb_type_append_name(level->class_type, false, &name))
        cb_short_text_append(&name, "::");
    else if (level->is_rust && level->target.field_of.length && strlen(variable) <= SHORT_NAME) {
        cb_short_text_append(&name, level->target.field_of.chars);
        cb_short_text_append(&name, "::");
    }
    cb_short_text_append(&name, variable);
    for (unsigned i = 0; i < CB_MIN(handover->part.depth, DEEPEST_SHOWN); i++)
        cb_short_text_append(&name, "[]");
    if (handover->part.is_key)
        cb_short_text_append(&name, " keys");
    if (handover->is_inner_node)
        cb_short_text_append(&name, " inner nodes");

    const char *type = handover->record ?: class_to_show(level, variable);
    if (type && (root || member.handle) && says_less_than(variable, type))
        append_remark(&name, " (", type);
    else if (is_plain_buffer(level, variable))
        append_remark(&name, " (in ", cb_unqualified(level->function));
    return name;
}
