/* SPDX-License-Identifier: MIT */
#include "symbolize/naming/inline_level.h"

#include "symbolize/code/calls.h"
#include "symbolize/elf/demangle.h"
#include "symbolize/naming/classes.h"
#include "symbolize/naming/known_code.h"

const struct cb_local *cb_local_named(const struct cb_inline_level *level, const char *name,
                                      size_t length)
{
    const struct cb_local *found = NULL;
    for (const struct cb_local *local =
             cb_dwarf_scope_locals(level->frame.module->dwarf, level->scope);
         local; local = local->next) {
        /* Fortran's names are in lower case here, whatever the source has. */
        bool exact = strncmp(local->name, name, length) == 0;
        if (strlen(local->name) == length &&
            (exact || (level->is_fortran && !strncasecmp(local->name, name, length))) &&
            (!found || cb_dwarf_scope_contains(local->scope, level->frame.address - 1)))
            found = local;
    }
    return found;
}

const struct cb_local *cb_plain_local(const struct cb_inline_level *level, const char *name)
{
    name += *name == '*';
    const struct cb_local *local = cb_local_named(level, name, strlen(name));
    return local && !local->is_static ? local : NULL;
}

const struct cb_local *cb_root_local(const struct cb_inline_level *level, const char *path)
{
    size_t length = cb_root_of_path(&path);
    return cb_local_named(level, path, length);
}

enum cb_pointer_kind cb_local_pointer_kind(const struct cb_local *local)
{
    CB_AUTO_DIE type = cb_local_type(local);
    return cb_type_pointer_kind(type);
}

enum cb_pointer_kind cb_returned_kind(const struct cb_inline_level *level)
{
    CB_AUTO_DIE function = cb_dwarf_scope_die(level->scope);
    CB_AUTO_DIE type = cb_die_type(function);
    return cb_type_pointer_kind(type);
}

bool cb_points_to_bytes(struct cb_die type)
{
    CB_AUTO_DIE pointee = cb_type_pointee(type);
    enum cb_pointer_kind kind = cb_type_pointer_kind(type);
    return kind == CB_POINTS_TO_VOID ||
           (kind == CB_POINTS_TO_OTHER && cb_type_size(pointee, false) == 1);
}

struct cb_holder cb_result_holder(const struct cb_inline_level *level)
{
    if (level->call.out_argument || level->given.pool_growth)
        return (struct cb_holder){0};
    return cb_find_holder(level->frame.module, level->scope, level->place->line, level->flow);
}

/* The inline chain of another call in the level's module. Null if memory ran out. */
static const struct cb_chain *chain_of_call(const struct cb_inline_level *level,
                                            uint64_t return_address)
{
    const struct cb_chain *chain;
    struct cb_frame frame = {level->frame.module, return_address - 1};
    struct cb_error *error = cb_chain_at(level->namer, frame, &chain);
    cb_error_destroy(error);
    return error ? NULL : chain;
}

static bool is_same_statement(const struct cb_inline_level *level, uint64_t return_address,
                              size_t depth)
{
    const struct cb_chain *chain = chain_of_call(level, return_address);
    if (!chain || chain->count < depth)
        return false;
    size_t index = chain->count - depth;
    return chain->scopes[index] == level->scope &&
           chain->places[index].line == level->place->line &&
           chain->columns[index] == level->call.column;
}

/* Whether the call is inside an inlined method of another class than the level's callee has. */
static bool is_for_other_class(const struct cb_inline_level *level, uint64_t return_address,
                               size_t depth)
{
    const struct cb_chain *chain = chain_of_call(level, return_address);
    if (!chain || chain->count <= depth || !level->given.class_name)
        return false;
    CB_AUTO_DIE other =
        cb_class_of(level->frame.module->dwarf, chain->scopes[chain->count - depth - 1]);
    return strcmp(cb_die_name(other) ?: "", level->given.class_name) != 0;
}

/*
 * How many calls of the same function the statement makes after this one. Addresses alone do not
 * tell, since compilers reorder and duplicate blocks.
 */
static size_t count_later_calls(const struct cb_inline_level *level)
{
    struct cb_module *module = level->frame.module;
    const char *callee = cb_called_symbol(module, level->frame.address);
    size_t depth = 0;
    for (const struct cb_dwarf_scope *scope = level->scope; scope;
         scope = cb_dwarf_scope_caller(scope))
        depth++;
    if (!callee || !depth)
        return SIZE_MAX;

    struct {
        uint64_t address;
        size_t distance;
    } queue[4 * CB_MOST_TARGETS] = {{level->frame.address, 0}};
    size_t queued = 1, farthest = 0, above = 0;
    bool in_loop = false;
    for (size_t i = 0; i < queued; i++) {
        uint64_t calls[CB_MOST_NEXT_CALLS];
        for (size_t n = cb_next_calls(module, queue[i].address, calls); n--;) {
            size_t known = 0;
            while (known < queued && queue[known].address != calls[n])
                known++;
            in_loop |= !known;
            if (known < queued || queued == CB_ARRAY_SIZE(queue) ||
                !is_same_statement(level, calls[n], depth))
                continue;
            const char *other = cb_called_symbol(module, calls[n]);
            if (!other || cb_never_returns(other))
                continue;
            bool counts = strcmp(other, callee) == 0 && !is_for_other_class(level, calls[n], depth);
            queue[queued].address = calls[n];
            queue[queued++].distance = queue[i].distance + counts;
            farthest = CB_MAX(farthest, queue[i].distance + counts);
            above += counts && calls[n] > level->frame.address;
        }
    }
    return in_loop ? above : farthest;
}

/* Compares two paths, such as `g(i)%x` and `G%X`, without their subscripts. */
static bool is_same_path(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (*a == '(' || *a == '[')
            a += strcspn(a, ")]") + (strpbrk(a, ")]") != NULL);
        while (*b == '(' || *b == '[')
            b += strcspn(b, ")]") + (strpbrk(b, ")]") != NULL);
        if (!*a || strncasecmp(a, b, 1) != 0)
            return !*a && !*b;
    }
}

/*
 * Compilers place the construction of a member at a neighbour's initialiser, or at the heading. So
 * the targets become the members of the class whose constructor was called, in the order in which
 * they are constructed. A member without an initialiser counts only if there is no other.
 */
static void match_initializers(const struct cb_inline_level *level,
                               struct cb_source_statement *statement)
{
    const char *names[CB_MOST_TARGETS], *class_name = level->given.class_name;
    size_t count = cb_members_of_class(level->class_type, class_name, names, CB_MOST_TARGETS);
    size_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_listed = count == 1;
        for (size_t j = 0; j < statement->count; j++)
            is_listed |= strcmp(statement->targets[j].name.chars, names[i]) == 0;
        if (is_listed)
            names[listed++] = names[i];
    }
    if (!count && cb_is_or_extends(level->class_type, class_name)) {
        statement->count = 1;
        statement->targets[0] = (struct cb_target){.on_self = true};
    } else if (count || statement->count > 1) {
        statement->count = listed ?: count;
        for (size_t i = 0; i < statement->count; i++) {
            statement->targets[i] = (struct cb_target){0};
            cb_short_text_append(&statement->targets[i].name, names[i]);
        }
    }
}

const struct cb_target *cb_choose_target(const struct cb_inline_level *level,
                                         struct cb_source_statement *statement)
{
    if (statement->in_heading && level->is_constructor && level->class_type.handle &&
        level->given.class_name)
        match_initializers(level, statement);
    const struct cb_target *first = statement->targets;
    if (!statement->count || (statement->count == 1 && !first->guessed))
        return statement->count ? first : NULL;
    struct cb_holder holder = cb_result_holder(level);
    const struct cb_target *match = NULL;
    size_t matches = 0;
    for (size_t i = 0; holder.name.length && i < statement->count; i++) {
        if (is_same_path(first[i].name.chars, holder.name.chars)) {
            match = &first[i];
            matches++;
        }
    }
    if (matches == 1 || (holder.name.length && first->guessed))
        return match;
    if (statement->count == 1)
        return first;
    size_t later = count_later_calls(level);
    return later < statement->count && !first->guessed ? &first[statement->count - 1 - later]
                                                       : NULL;
}

bool cb_source_declares_function(const struct cb_inline_level *level,
                                 const struct cb_source_file *source)
{
    CB_AUTO_DIE function = cb_dwarf_scope_die(level->scope);
    CB_AUTO_DIE artificial = cb_die_source_of(function, DW_AT_artificial);
    const char *name = cb_unqualified(level->function);
    if (!level->call.function_line || artificial.handle || strpbrk(name, "{.") ||
        cb_starts_with(name, "operator") || strpbrk(cb_die_name(function) ?: ".", ".") ||
        cb_starts_with(name, "MAIN_") || cb_starts_with(name, "__"))
        return true;
    /* gfortran may give the last line of a long heading. */
    for (unsigned back = 0; back <= (level->is_fortran ? 40 : 0); back++) {
        if (cb_source_mentions(source, level->call.function_line - back, name))
            return true;
    }
    return false;
}

bool cb_source_contradicts_dwarf(const struct cb_inline_level *level,
                                 const struct cb_source_file *source,
                                 const struct cb_target *target)
{
    const char *name = target->name.chars;
    if (!target->declared || !level->call.function_line ||
        cb_local_named(level, name, strlen(name)))
        return false;
    /* Optimisation can drop a variable, but it cannot put another one on its line. */
    const struct cb_local *holder = cb_result_holder(level).root;
    return holder && holder->line == level->place->line &&
           !cb_source_mentions(source, level->place->line, holder->name);
}
