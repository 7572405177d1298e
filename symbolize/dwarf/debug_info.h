/* SPDX-License-Identifier: MIT */
/**
 * @file A module's DWARF: its units, lines, functions and variables.
 *
 * Each unit, and each part of one, loads on first use. Damage and lack of memory both lower the
 * detail of answers. Results live as long as the struct cb_dwarf.
 */
#ifndef CB_SYMBOLIZE_DWARF_DEBUG_INFO_H
#define CB_SYMBOLIZE_DWARF_DEBUG_INFO_H

#include "base/map.h"
#include "symbolize/dwarf/die.h"
#include "symbolize/layout.h"

/** An entry that covers some addresses. */
struct cb_die_extent {
    uint64_t start, end, offset;
};
typedef CB_VECTOR(struct cb_die_extent) cb_die_extent_vector;

/** Appends the code addresses of @p die, each with @p offset. */
void cb_add_die_extents(cb_die_extent_vector *extents, struct cb_die die, uint64_t offset);
void cb_sort_die_extents(cb_die_extent_vector *extents);
/** Null if none of the sorted @p extents covers @p address. */
const struct cb_die_extent *cb_die_extent_at(const cb_die_extent_vector *extents, uint64_t address);

struct cb_dwarf_unit {
    /** Its root entry in the module's own DWARF, where a split unit has only a skeleton. */
    uint64_t offset;
    uint64_t split_id;
    /** What it costs a search's budget: its bytes, plus its split unit's once that is open. */
    uint64_t size;
    bool is_type_unit;
    /** Null, or the name of its .dwo file if neither that nor a package with it was found. */
    const char *missing_file;
    /** Null, or what cb_debug_info_gap has said of it. */
    const char *gap;
    /** For a partial unit, which states no language: that of a unit that imports it, or 0. */
    unsigned language;
    /** Where its entries are. Set by cb_dwarf_unit_root. */
    cb_die_file *file;
    uint64_t root_offset;
    bool loaded_lines, loaded_functions, loaded_variables, loaded_names;
    /** The answer of cb_dwarf_unit_has_types, once it has been asked. */
    bool sought_types, has_types;
    struct cb_line_table lines;
    cb_die_extent_vector functions, variables;
};

typedef CB_VECTOR(struct cb_dwarf_unit) cb_dwarf_unit_vector;

struct cb_split_file {
    /** Closed if the unit came from the package. */
    struct cb_elf_file elf;
    cb_die_file *file;
};

struct cb_dwarf {
    struct cb_arena arena;
    const char *module_path;
    cb_die_file *file;
    cb_dwarf_unit_vector units;
    /** Among the `units`, or null. */
    struct cb_dwarf_unit *first_type_unit;
    /**
     * The file into which dwz moved shared entries. Its units have no addresses, and count where
     * they are imported.
     */
    struct cb_elf_file supplement_elf;
    cb_die_file *supplement;
    cb_dwarf_unit_vector shared_units;
    bool spread_languages;
    /** Here `offset` is an index into `units`. */
    cb_die_extent_vector unit_ranges;
    CB_VECTOR(struct cb_split_file) split_files;
    /** The .dwp file, which is sought when the first split unit is needed. */
    struct cb_elf_file package;
    bool sought_package;
    /** How many more bytes of units may be read only to look for variables. */
    int64_t search_budget;
    /** The same, to look for the name of a type or variable. */
    int64_t name_budget;
    /** Line table files that have a checksum, by the hash of their path. */
    struct cb_map files;
    /** These are keyed by an entry's file and offset. */
    struct cb_map children, functions, scopes, layouts;
    /** Types and variables, by their unit and the hash of their name. */
    struct cb_map names;
    /** The partial units whose names a unit has taken in, by that unit and their offset. */
    struct cb_map imports;
};

struct cb_dwarf_position {
    /** Null if unknown. */
    const char *file;
    unsigned line, column;
};

/** Null if @p file has no readable DWARF. Both arguments must outlive the result. */
struct cb_dwarf *cb_dwarf_create(const struct cb_elf_file *file, const char *module_path);
void cb_dwarf_destroy(struct cb_dwarf *dwarf);

/** The unit whose code includes @p address, or null. */
struct cb_dwarf_unit *cb_dwarf_unit_at(struct cb_dwarf *dwarf, uint64_t address);
/** The unit that holds @p die, or null. */
struct cb_dwarf_unit *cb_dwarf_unit_of(struct cb_dwarf *dwarf, struct cb_die die);
struct cb_die cb_dwarf_unit_root(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit);
unsigned cb_dwarf_unit_language(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit);
bool cb_dwarf_is_fortran(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit);

struct cb_dwarf_position cb_dwarf_position_at(struct cb_dwarf *dwarf, uint64_t address);
struct cb_dwarf_position cb_dwarf_declared_at(struct cb_dwarf *dwarf, struct cb_die die);
/** Where the inlined call @p die was made. */
struct cb_dwarf_position cb_dwarf_called_at(struct cb_dwarf *dwarf, struct cb_die die);
/** The checksum of @p path in the line tables read so far, or null. */
const struct cb_line_file *cb_dwarf_find_file(const struct cb_dwarf *dwarf, const char *path);

/** The out-of-line function around @p address. */
struct cb_die cb_dwarf_function_at(struct cb_dwarf *dwarf, uint64_t address);
/** The global or static variable that starts at @p address. */
struct cb_die cb_dwarf_variable_at(struct cb_dwarf *dwarf, uint64_t address);
/** The same, but a thread-local variable that has no location is sought by its @p symbol. */
struct cb_die cb_dwarf_variable_of(struct cb_dwarf *dwarf, uint64_t address, const char *symbol);
/** The entry that has @p die as a child. For a type, the one that has its declaration. */
struct cb_die cb_dwarf_parent(struct cb_dwarf *dwarf, struct cb_die die);
/** False for a unit that has only functions and lines, as with -g1. */
bool cb_dwarf_unit_has_types(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit);

/** Appends the members of every Fortran COMMON block, once for each routine that declares it. */
void cb_dwarf_common_members(struct cb_dwarf *dwarf, cb_symbol_vector *members);

/** The layout of one element of @p type, which may be an array of any rank. */
const struct cb_layout *cb_layout_of_type(struct cb_dwarf *dwarf, struct cb_die type);

/** Whether it is one such as std::string, whose members the user can neither name nor reorder. */
bool cb_is_library_record(struct cb_dwarf *dwarf, struct cb_die record);

enum cb_name_kind {
    CB_NAME_OF_TYPE,
    CB_NAME_OF_VARIABLE,
};

/**
 * The definition of "Node" or "ns::Node" as @p unit sees it, or else in another unit. Empty if
 * there is none, or if the name could mean several things. @p unit may be null.
 */
struct cb_die cb_dwarf_find_name(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit,
                                 enum cb_name_kind kind, const char *name);

/** The same for a type, in @p unit and the module's type units alone. */
struct cb_die cb_dwarf_unit_find_type(struct cb_dwarf *dwarf, struct cb_dwarf_unit *unit,
                                      const char *name);

/** As cb_type_strip, and for a record that its unit only declares, gives the definition. */
struct cb_die cb_type_define(struct cb_dwarf *dwarf, struct cb_die type);

#endif
