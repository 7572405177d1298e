/* SPDX-License-Identifier: MIT */
#include "symbolize/typing.h"

#include <ctype.h>

#include "symbolize/calls.h"
#include "symbolize/name_index.h"
#include "symbolize/namer_private.h"
#include "symbolize/type_layout.h"
#include "symbolize/type_of_path.h"
#include "symbolize/types.h"
#include "symbolize/words.h"

enum {
    SMALLEST_COOKIE = 8,
    LARGEST_COOKIE = 128,
    /** Aligned allocators and mmap are asked for whole lines or pages. */
    SMALLEST_ROUNDING = 64,
};

static bool calls(struct cb_frame caller, const char *prefix)
{
    const char *symbol = caller.module ? cb_called_symbol(caller.module, caller.address) : NULL;
    return symbol && cb_starts_with(symbol, prefix);
}

const struct cb_layout *cb_layout_fit(struct cb_module *module, const struct cb_layout *layout,
                                      struct cb_frame caller, uint64_t size)
{
    if (!layout || cb_layout_fits(layout, size))
        return layout;
    for (uint32_t lead = SMALLEST_COOKIE; lead <= LARGEST_COOKIE && lead < size; lead *= 2) {
        if ((size - lead) % layout->size == 0 && calls(caller, "_Zna"))
            return cb_layout_with_lead(module->dwarf, layout, lead);
    }
    bool rounded = size % SMALLEST_ROUNDING == 0 && size > layout->size &&
                   (calls(caller, "mmap") || calls(caller, "aligned_alloc"));
    return rounded ? layout : NULL;
}

/** What one function on the way says of a block. */
struct clue {
    const struct cb_layout *layout;
    /** The callers cannot know better. */
    bool final;
    /** The block was made for one element, or may have been made for several. */
    bool single, several;
    /** Something else follows the first element. */
    bool headed;
};

static bool is_raw_bytes(const struct cb_layout *layout)
{
    return !layout || (layout->size == 1 && !layout->field_count);
}

static struct cb_die result_pointee(const struct cb_receiver *receiver, bool *is_pointer_ret)
{
    CB_AUTO_DIE function = cb_scope_die(receiver->scope);
    CB_AUTO_DIE result = cb_die_type(function);
    *is_pointer_ret = cb_type_pointer_kind(result);
    return *is_pointer_ret ? cb_type_pointee(result) : (struct cb_die){0};
}

static struct clue ask_library(struct cb_dwarf *dwarf, const struct cb_receiver *receiver)
{
    CB_AUTO_DIE function = cb_scope_die(receiver->scope);
    const char *name = cb_die_name(function) ?: "";
    bool is_pointer;
    CB_AUTO_DIE type = result_pointee(receiver, &is_pointer);
    if (cb_starts_with(name, "make_unique")) {
        CB_AUTO_DIE result = cb_die_type(function);
        cb_die_replace(&type, cb_type_first_argument(result));
    } else if (is_pointer && !type.handle) {
        return (struct clue){0};
    } else if (!cb_find_word(name, strcspn(name, "<"), "allocate __libcpp_allocate", strncmp)) {
        return (struct clue){.final = true};
    }
    return (struct clue){cb_layout_of_type(dwarf, type), .final = true, .several = true};
}

/* What a pointer, a Fortran allocatable or a smart pointer of this name refers to. */
static const struct cb_layout *held_by(struct cb_dwarf *dwarf, const struct cb_receiver *receiver,
                                       const char *name)
{
    CB_AUTO_DIE type = name ? cb_type_of_path(dwarf, receiver->scope, receiver->address, name)
                            : (struct cb_die){0};
    cb_die_replace(&type, cb_type_strip(type));
    const char *holder = cb_die_name(type) ?: "";
    if (cb_starts_with(holder, "unique_ptr<") || cb_starts_with(holder, "shared_ptr<"))
        cb_die_replace(&type, cb_type_first_argument(type));
    else if (cb_die_tag(type) != DW_TAG_array_type || !cb_scope_is_fortran(dwarf, receiver->scope))
        cb_die_replace(&type,
                       cb_type_pointer_kind(type) ? cb_type_pointee(type) : (struct cb_die){0});
    /* An argument may be the block's pointer, or only point to it. */
    if (receiver->passed && cb_type_pointer_kind(type))
        return NULL;
    return cb_layout_of_type(dwarf, type);
}

static struct clue ask_program(struct cb_dwarf *dwarf, const struct cb_receiver *receiver)
{
    struct clue clue = {held_by(dwarf, receiver, receiver->name), .single = receiver->single,
                        .headed = receiver->headed};
    if (is_raw_bytes(clue.layout))
        clue.layout = held_by(dwarf, receiver, receiver->copied_to) ?: clue.layout;
    bool is_pointer;
    CB_AUTO_DIE pointee = result_pointee(receiver, &is_pointer);
    const struct cb_layout *returned =
        receiver->returned ? cb_layout_of_type(dwarf, pointee) : NULL;
    /* An allocator's own header is not what the block holds, and hides where that starts. */
    bool hides_start =
        receiver->padded || (is_pointer && !pointee.handle && !is_raw_bytes(clue.layout));
    if (hides_start && !receiver->is_site && is_raw_bytes(returned) &&
        (receiver->returned || is_raw_bytes(clue.layout)))
        return (struct clue){.final = true};
    if (is_raw_bytes(clue.layout))
        clue.layout = returned ?: clue.layout;
    bool passes_on =
        receiver->gives_out || (is_pointer && (receiver->returned || !receiver->is_site));
    clue.final = !is_raw_bytes(clue.layout) || !passes_on;
    return clue;
}

static const struct cb_layout *conclude(struct cb_module *module, struct clue clue,
                                        struct cb_frame caller, uint64_t size)
{
    const struct cb_layout *layout = clue.layout;
    if (!layout || !layout->field_count || layout->open_ended)
        return cb_layout_fit(module, layout, caller, size);
    if (size >= layout->size && (clue.headed || (cb_layout_last_array(layout) && !clue.several &&
                                                 size % layout->size && !calls(caller, "_Zna"))))
        return cb_layout_with_open_end(module->dwarf, layout);
    /* A pointer to a base class does not tell what it points to. */
    if (size != layout->size && !clue.several && (clue.single || calls(caller, "_Znw")))
        return NULL;
    return cb_layout_fit(module, layout, caller, size);
}

/* The statement knows better than a `void *` or a pointer to a base class. */
static const struct cb_layout *stated_layout(struct cb_module *module,
                                             const struct cb_receiver *receiver,
                                             const struct cb_layout *held, struct cb_frame caller,
                                             uint64_t size)
{
    if (!receiver->stated_type ||
        (!is_raw_bytes(held) &&
         (strcmp(receiver->stated_type, held->name) == 0 || !calls(caller, "_Znw"))))
        return NULL;
    struct cb_dwarf *dwarf = module->dwarf;
    CB_AUTO_DIE function = cb_scope_die(receiver->scope);
    CB_AUTO_DIE type =
        cb_unit_find_type(dwarf, cb_dwarf_unit_of(dwarf, function), receiver->stated_type);
    struct clue clue = {cb_layout_of_type(dwarf, type), .single = receiver->single};
    return is_raw_bytes(clue.layout) ? NULL : conclude(module, clue, caller, size);
}

static bool is_in_operator_new(struct cb_frame frame)
{
    const struct cb_symbol *symbol =
        frame.module ? cb_module_function_at(frame.module, frame.address - 1) : NULL;
    return symbol && cb_starts_with(symbol->name, "_Zn");
}

static size_t count_operators(const struct cb_frame *frames, size_t count)
{
    size_t operators = 0;
    while (operators + 1 < count && is_in_operator_new(frames[operators]))
        operators++;
    return operators;
}

struct cb_frame cb_allocating_frame(const struct cb_frame *frames, size_t count)
{
    return frames[count_operators(frames, count)];
}

struct cb_error *cb_layout_of_block(struct cb_namer *namer, const struct cb_frame *frames,
                                    size_t count, uint64_t size, const struct cb_layout **ret)
{
    *ret = NULL;
    unsigned out_argument = 0;
    size_t first = count_operators(frames, count);
    for (size_t i = first; i < count && frames[i].module && !frames[i].module->is_runtime; i++) {
        const struct cb_verdict *verdict;
        CB_TRY(cb_verdict_on(namer, frames[i], out_argument, &verdict));
        out_argument = verdict->out_argument;
        struct cb_dwarf *dwarf = cb_module_dwarf(frames[i].module);
        for (const struct cb_receiver *at = verdict->receivers; at && at->scope; at = at->next) {
            struct clue clue = at->in_library ? ask_library(dwarf, at) : ask_program(dwarf, at);
            *ret = conclude(frames[i].module, clue, frames[first], size);
            const struct cb_layout *stated =
                stated_layout(frames[i].module, at, *ret, frames[first], size);
            *ret = stated ?: *ret;
            if (clue.final || stated)
                return NULL;
        }
        if (verdict->is_site)
            break;
    }
    return NULL;
}

const struct cb_layout *cb_layout_of_variable(struct cb_module *module,
                                              const struct cb_variable *variable)
{
    struct cb_dwarf *dwarf = variable->symbol ? cb_module_dwarf(module) : NULL;
    if (!dwarf)
        return NULL;
    CB_AUTO_DIE die = cb_dwarf_variable_at(dwarf, variable->address);
    CB_AUTO_DIE type = cb_die_type(die);
    CB_AUTO_DIE bare = cb_type_strip(type);
    /* The variable of a Fortran allocatable holds only its descriptor. */
    const struct cb_layout *layout =
        cb_die_has(bare, DW_AT_data_location) ? NULL : cb_layout_of_type(dwarf, type);
    return layout && cb_layout_fits(layout, variable->size) ? layout : NULL;
}

/** Drops keywords, brackets and stars. Returns how many levels of the last two there were. */
static unsigned bare_name(const char *text, char *name, size_t size)
{
    for (;;) {
        text += strspn(text, " \t");
        size_t word = strcspn(text, " \t(");
        if (!text[word] ||
            !cb_find_word(text, word, "const volatile struct class union enum type", strncasecmp))
            break;
        text += word + 1;
    }
    size_t length = CB_MIN(strlen(text), size - 1);
    memcpy(name, text, length);
    unsigned stars = 0, brackets = 0;
    for (name[length] = '\0'; length; name[length] = '\0') {
        char last = name[length - 1], *opener = strrchr(name, '[');
        stars += last == '*';
        if (last == ']' && opener) {
            length = opener - name;
            brackets = 1;
        } else if (strchr("* \t&", last) || (last == ')' && !strchr(name, '('))) {
            length--;
        } else if (cb_ends_with(name, " const")) {
            length -= strlen(" const");
        } else {
            break;
        }
    }
    return stars + brackets;
}

const struct cb_layout *cb_layout_named(struct cb_frame near, const char *text)
{
    static const struct cb_layout pointer = {.name = "void *", .size = sizeof(void *)};
    struct cb_dwarf *dwarf = near.module ? cb_module_dwarf(near.module) : NULL;
    if (!dwarf)
        return NULL;
    char name[512];
    if (bare_name(text, name, sizeof(name)) > 1)
        return &pointer;
    /* What the user asks for is worth a search of every unit. */
    int64_t budget = dwarf->name_budget;
    dwarf->name_budget = INT64_MAX;
    struct cb_unit *unit = cb_dwarf_unit_at(dwarf, near.address);
    CB_AUTO_DIE type = cb_dwarf_find_name(dwarf, unit, CB_NAME_OF_TYPE, name);
    if (!type.handle && near.module->has_fortran) {
        for (char *letter = name; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        type = cb_dwarf_find_name(dwarf, unit, CB_NAME_OF_TYPE, name);
    }
    const struct cb_layout *layout = cb_layout_of_type(dwarf, type);
    dwarf->name_budget = budget;
    return layout;
}
