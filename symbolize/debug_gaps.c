/* SPDX-License-Identifier: MIT */
#include "symbolize/debug_gaps.h"

#include "symbolize/dwarf/debug_info.h"
#include "symbolize/module_private.h"
#include "symbolize/naming/known_code.h"
#include "symbolize/transcript/question.h"

static const char *describe_gap(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit)
{
    const char *module = cb_base_name(dwarf->module_path);
    bool has_types = cb_dwarf_unit_has_types(dwarf, unit);
    if (unit->missing_file)
        return cb_arena_printf(&dwarf->arena,
                               "%s was compiled with -gsplit-dwarf, but %s is missing or from "
                               "another build, and so is %s.dwp. Without one of them, its data has "
                               "no types and poorer names.",
                               module, unit->missing_file, module);
    CB_AUTO_DIE root = cb_dwarf_unit_root(dwarf, unit);
    unsigned language = cb_die_language(root);
    /* Rust's standard library comes without types, and its user cannot help that. */
    if (has_types || language == DW_LANG_Mips_Assembler ||
        cb_is_system_source(cb_die_string(root, DW_AT_comp_dir) ?: ""))
        return NULL;
    bool is_rust = language == DW_LANG_Rust;
    /* The units of rustc and of GCC's link-time optimiser are not named after a source file. */
    const char *source = cb_die_name(root) ?: "<";
    bool has_source = !is_rust && *source != '<';
    return cb_arena_printf(&dwarf->arena,
                           "The debug information of %s has lines but no types, as with %s, so its "
                           "data has no fields and poorer names. %s gives the rest.",
                           has_source ? cb_base_name(source) : module,
                           is_rust ? "debug = 1" : "-g1 or -gline-tables-only",
                           is_rust ? "debug = 2" : "-g2");
}

/* A variable that no unit describes may be in one whose file is missing. */
static struct cb_dwarf_unit *unit_with_variable(struct cb_dwarf *dwarf, uint64_t address)
{
    CB_AUTO_DIE variable = cb_dwarf_variable_at(dwarf, address);
    if (variable.handle)
        return cb_dwarf_unit_of(dwarf, variable);
    cb_vector_for_each (unit, &dwarf->units) {
        if (unit->missing_file)
            return unit;
    }
    return NULL;
}

static const char *find_gap(struct cb_frame frame)
{
    struct cb_dwarf *dwarf = frame.module ? cb_module_dwarf(frame.module) : NULL;
    if (!dwarf)
        return NULL;
    const struct cb_segment *segment = cb_module_segment_at(frame.module, frame.address);
    struct cb_dwarf_unit *unit = segment && segment->executable
                                     ? cb_dwarf_unit_at(dwarf, frame.address)
                                     : unit_with_variable(dwarf, frame.address);
    if (unit && !unit->gap)
        unit->gap = describe_gap(dwarf, unit);
    return unit ? unit->gap : NULL;
}

const char *cb_debug_info_gap(struct cb_frame frame)
{
    return CB_ANSWER(cb_question_at(CB_ASK_DEBUG_INFO_GAP, frame, NULL), find_gap(frame));
}
