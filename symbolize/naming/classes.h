/* SPDX-License-Identifier: MIT */
/** @file The class that a method belongs to, and its members. */
#ifndef CB_SYMBOLIZE_NAMING_CLASSES_H
#define CB_SYMBOLIZE_NAMING_CLASSES_H

#include "symbolize/dwarf/scopes.h"

/** What `this` or Rust's `self` is or points to. Empty if the function is no method. */
struct cb_die cb_class_of(struct cb_dwarf *dwarf, const struct cb_dwarf_scope *scope);

/** False for a null scope. */
bool cb_is_rust(const struct cb_dwarf_scope *scope);

/** The name of the record under any typedefs, with its template arguments, or null. */
const char *cb_record_name(struct cb_die type);

/** The type of the data member that the path starts with, in the class or a base. May be empty. */
struct cb_die cb_member_type(struct cb_dwarf *dwarf, struct cb_die record, const char *path);

/** Lists the members that are objects of the named class, in their order. Returns how many. */
size_t cb_members_of_class(struct cb_die record, const char *class_name, const char **names,
                           size_t capacity);

/** How many data members of the record and its bases are of @p type. 0 for an empty type. */
unsigned cb_count_members_of_type(struct cb_dwarf *dwarf, struct cb_die record, struct cb_die type);

/** Whether the record is the named class, or derives directly from it. */
bool cb_is_or_extends(struct cb_die record, const char *class_name);

/** Whether all members that could own a block are pointers to one type, as a begin and an end are.
 */
bool cb_has_one_kind_of_pointer(struct cb_die record);

/** A template's type parameter, counted from 0, of a class or function. May be empty. */
struct cb_die cb_template_argument(struct cb_die generic, unsigned number);

/** The length of the variable's name that starts @p path, which is first moved past any `*` and
 * `(`. */
size_t cb_root_of_path(const char **path);

#endif
