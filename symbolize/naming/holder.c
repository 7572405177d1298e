/* SPDX-License-Identifier: MIT */
/* Names the variable that receives a call's result, from DWARF and symbols alone. */
#include "symbolize/dwarf/types.h"
#include "symbolize/elf/demangle.h"
#include "symbolize/module_private.h"
#include "symbolize/naming/inline_level.h"
#include "symbolize/naming/known_code.h"

struct search {
    struct cb_module *module;
    const struct cb_local *locals;
    uint64_t call;
    unsigned line;
    /** "." or Fortran's "%". */
    const char *separator;
};

static bool covers(const struct cb_dwarf_location *location, uint64_t address)
{
    return address >= location->code.start && address < location->code.end;
}

/* One slot may serve the variables of neighbouring blocks, or a temporary and a later variable. */
static bool is_visible(const struct search *search, const struct cb_local *local, uint64_t address)
{
    if (search->line && local->line > search->line && !local->parameter_number)
        return false;
    return !local->scope->is_block || !local->scope->range_count ||
           cb_dwarf_scope_contains(local->scope, address) ||
           cb_dwarf_scope_contains(local->scope, search->call);
}

/* Extends @p name through a pointer of @p type, and returns the type of the pointer found there. */
static struct cb_die dereference(const struct search *search, struct cb_die type, uint64_t offset,
                                 bool indexed, struct cb_short_text *name)
{
    CB_AUTO_DIE pointee = cb_type_pointee(type);
    uint64_t size = cb_type_size(pointee, false);
    if (!size)
        return (struct cb_die){0};
    bool is_reference = cb_die_tag(type) != DW_TAG_pointer_type;
    const char *separator = is_reference || *search->separator == '%' ? search->separator : "->";
    if (strcmp(name->chars, "this") == 0) {
        *name = (struct cb_short_text){0};
        separator = "";
    } else if (indexed || offset >= size) {
        cb_short_text_append(name, "[]");
        separator = search->separator;
    } else if (!is_reference && cb_type_pointer_kind(pointee)) {
        struct cb_short_text pointer = *name;
        *name = (struct cb_short_text){1, "*"};
        cb_short_text_append(name, pointer.chars);
    }
    return cb_type_append_path(pointee, offset % size, separator, name);
}

/* Follows the loads of @p access from number @p first on, starting at @p offset in @p type. */
static bool extend_name(const struct search *search, struct cb_die type, uint64_t offset,
                        const struct cb_pointer_access *access, unsigned first,
                        struct cb_short_text *name)
{
    CB_AUTO_DIE pointer = cb_type_append_path(type, offset, search->separator, name);
    for (unsigned i = first; access && i <= access->loads; i++)
        cb_die_replace(&pointer, dereference(search, pointer, access->offsets[i],
                                             access->indexed >> i & 1, name));
    return pointer.handle && name->length;
}

static bool name_from_local(const struct search *search, const struct cb_local *local,
                            uint64_t offset, const struct cb_pointer_access *access, unsigned first,
                            struct cb_holder *ret)
{
    CB_AUTO_DIE type = cb_local_type(local);
    *ret = (struct cb_holder){.root = local};
    cb_short_text_append(&ret->name, local->name);
    return offset < cb_type_size(type, *search->separator == '%') &&
           extend_name(search, type, offset, access, first, &ret->name);
}

static bool name_from_global(const struct search *search, const struct cb_pointer_access *access,
                             struct cb_holder *ret)
{
    struct cb_module *module = search->module;
    uint64_t address = access->offsets[0];
    const struct cb_import *import = access->loads ? cb_module_import_at(module, address) : NULL;
    unsigned first = import ? 2 : 1;
    if (import)
        address = import->address + access->offsets[1];
    const struct cb_variable *variable =
        import && !import->address ? NULL : cb_module_variable_at(module, address);
    const char *symbol = variable ? variable->symbol : import ? import->name : NULL;
    if (!symbol)
        return false;
    uint64_t offset = variable ? address - variable->address : address;

    *ret = (struct cb_holder){0};
    CB_AUTO_DIE die = {0};
    if (variable && module->dwarf)
        die = cb_dwarf_variable_at(module->dwarf, variable->address);
    CB_AUTO_DIE type = cb_die_type(die);
    if (type.handle) {
        cb_short_text_append(&ret->name, cb_die_name(die) ?: symbol);
        return extend_name(search, type, offset, access, first, &ret->name);
    }
    CB_CLEANUP(cb_arena_deinit) struct cb_arena scratch = {0};
    cb_short_text_append(&ret->name, cb_readable_variable(&scratch, symbol) ?: symbol);
    if (access->indexed)
        cb_short_text_append(&ret->name, "[]");
    else if (offset)
        cb_short_text_append_number(&ret->name, "+", offset, "");
    return access->loads < first;
}

static bool name_store_by(const struct search *search, const struct cb_local *local,
                          const struct cb_dwarf_location *location,
                          const struct cb_pointer_access *access, uint64_t after,
                          struct cb_holder *ret)
{
    if (location->kind == CB_IN_REGISTER)
        return location->reg == access->reg && covers(location, access->at) &&
               name_from_local(search, local, location->piece_offset, access, 0, ret);
    unsigned reg;
    uint64_t start;
    /* A variable may be said to be in its slot only once the store is done. */
    if (!(covers(location, access->at) || covers(location, after)) ||
        !cb_locate_in_memory(search->module, local->scope, location, access->at, &reg, &start) ||
        reg != access->reg)
        return false;
    uint64_t offset = access->offsets[0] - start;
    if (!location->indirect)
        return (!location->piece_size || offset < location->piece_size) &&
               name_from_local(search, local, location->piece_offset + offset, access, 1, ret);
    if (offset)
        return false;
    if (access->loads)
        return name_from_local(search, local, access->offsets[1], access, 2, ret);
    /* The slot has the variable's address, so the block is the variable: an automatic array. */
    *ret = (struct cb_holder){.root = local};
    cb_short_text_append(&ret->name, local->name);
    return true;
}

static bool name_store(const struct search *search, const struct cb_pointer_access *access,
                       uint64_t after, struct cb_holder *ret)
{
    if (access->reg == CB_NO_REGISTER)
        return name_from_global(search, access, ret);
    for (const struct cb_local *local = search->locals; local; local = local->next) {
        for (size_t i = 0; is_visible(search, local, access->at) && i < local->location_count;
             i++) {
            if (name_store_by(search, local, &local->locations[i], access, after, ret))
                return true;
        }
    }
    return false;
}

static bool name_register(const struct search *search, const struct cb_flow_step *step,
                          struct cb_holder *ret)
{
    for (const struct cb_local *local = search->locals; local; local = local->next) {
        for (size_t i = 0; i < local->location_count; i++) {
            const struct cb_dwarf_location *location = &local->locations[i];
            if (location->kind > CB_AT_REGISTER || !(step->holders >> location->reg & 1) ||
                !covers(location, step->address) || !is_visible(search, local, step->address))
                continue;
            if (location->kind == CB_IN_REGISTER &&
                name_from_local(search, local, location->piece_offset, NULL, 0, ret))
                return true;
            if (location->kind == CB_AT_REGISTER && !location->offset && !location->piece_size) {
                *ret = (struct cb_holder){.root = local};
                cb_short_text_append(&ret->name, local->name);
                return true;
            }
        }
    }
    return false;
}

/* A generic name is worth replacing by a later one, unless its type tells what the block is. */
static bool is_provisional(const struct cb_holder *holder)
{
    if (!holder->root || !cb_is_generic_name(holder->name.chars))
        return false;
    CB_AUTO_DIE type = cb_local_type(holder->root);
    return cb_type_pointer_kind(type) != CB_POINTS_TO_RECORD;
}

struct cb_holder cb_find_holder(struct cb_module *module, struct cb_dwarf_scope *scope,
                                unsigned line, const struct cb_pointer_flow *flow)
{
    struct search search = {.module = module, .line = line, .separator = "."};
    if (scope && flow->step_count) {
        search.call = flow->steps[0].address - 1;
        search.locals = cb_dwarf_scope_locals(module->dwarf, scope);
        if (cb_dwarf_scope_is_fortran(module->dwarf, scope))
            search.separator = "%";
    }

    struct cb_holder best = {0}, found;
    for (size_t i = 0; i < flow->step_count; i++) {
        const struct cb_flow_step *step = &flow->steps[i];
        uint64_t after = i + 1 < flow->step_count ? step[1].address : step->address;
        if (!best.name.length && name_register(&search, step, &found)) {
            best = found;
            if (!is_provisional(&best))
                break;
        }
        if (step->stores && (name_store(&search, &step->target, after, &found) ||
                             name_store(&search, &step->traced_target, after, &found))) {
            best = found;
            if (!is_provisional(&best))
                break;
        }
    }
    return best;
}
