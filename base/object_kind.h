/* SPDX-License-Identifier: MIT */
/** @file What kind of memory an object is. Announcements and traces hold these numbers. */
#ifndef CB_BASE_OBJECT_KIND_H
#define CB_BASE_OBJECT_KIND_H

enum cb_object_kind {
    CB_NO_KIND,
    CB_KIND_HEAP,
    CB_KIND_GLOBAL,
    CB_KIND_MMAP,
    CB_KIND_STACK,
    CB_KIND_TLS,
    CB_KIND_UNKNOWN,
    CB_KINDS
};

/** As profiles and reports have them. A null pointer ends the list. */
static const char *const cb_kind_names[CB_KINDS + 1] = {"",      "heap", "global", "mmap",
                                                        "stack", "tls",  "unknown"};

/** Null for CB_NO_KIND, and for a number that is no kind. */
static inline const char *cb_kind_name(unsigned kind)
{
    return kind && kind < CB_KINDS ? cb_kind_names[kind] : 0;
}

/** The name of the row for the heap between live blocks. */
#define CB_ALLOCATOR_ROW "allocator headers and free blocks"

#endif
