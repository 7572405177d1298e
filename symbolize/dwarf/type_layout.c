/* SPDX-License-Identifier: MIT */
/*
 * Makes layouts from DWARF types.
 *
 * They live as long as the struct cb_dwarf. Null means that the type is unknown or incomplete.
 */
#include "symbolize/dwarf/debug_info.h"
#include "symbolize/dwarf/rust_types.h"
#include "symbolize/dwarf/types.h"

enum {
    DEEPEST_RECORD = 8,
    MOST_FIELDS = 256,
    /* Damaged types can contain themselves. */
    MOST_VISITS = 20000,
    DEEPEST_BASE = 32,
    LONGEST_SHARED_NAME = 48,
};

/** A member. Unlike fields, pieces may overlap, and a size of 0 reaches to the next piece. */
struct piece {
    uint64_t offset, size;
    size_t order;
    struct cb_short_text name, type;
};

struct flattener {
    struct cb_dwarf *dwarf;
    bool fortran, rust;
    /** Records nested deeper than this stay whole. */
    unsigned deepest;
    unsigned visits;
    bool has_virtual_base;
    /** Where an array without a length starts, and the size of its elements. */
    uint64_t tail, tail_size;
    CB_VECTOR(struct piece) pieces;
};

static void add_record(struct flattener *flattener, struct cb_die record, uint64_t start,
                       struct cb_short_text prefix, unsigned depth, unsigned nesting);

bool cb_is_library_record(struct cb_dwarf *dwarf, struct cb_die record)
{
    if (cb_type_is_rust(record))
        return !cb_rust_shows_members(dwarf, record);
    if (cb_starts_with(cb_die_name(record) ?: "", "pair<"))
        return false;
    CB_AUTO_DIE outer = cb_dwarf_parent(dwarf, record);
    const char *name = cb_die_tag(outer) == DW_TAG_namespace ? cb_die_name(outer) : NULL;
    return name && (strcmp(name, "std") == 0 || cb_starts_with(name, "__"));
}

/* A node of a library's container keeps its value in raw bytes. */
static bool is_value_buffer(struct cb_die record)
{
    const char *name = cb_die_name(record) ?: "";
    return cb_starts_with(name, "__aligned_membuf<") || cb_starts_with(name, "__aligned_buffer<");
}

static bool has_data(struct cb_die record)
{
    CB_FOR_EACH_CHILD(member, record)
    {
        if (cb_die_tag(member) == DW_TAG_member && !cb_die_has(member, DW_AT_declaration))
            return true;
    }
    return cb_die_number(record, DW_AT_byte_size) != 1;
}

static void add_bit_field(struct flattener *flattener, struct cb_die member, uint64_t start,
                          struct piece piece)
{
    uint64_t bits = cb_die_number(member, DW_AT_bit_size);
    uint64_t first = start * 8 + cb_die_number(member, DW_AT_data_bit_offset);
    /* DWARF 4 may count from the most significant bit of the storage unit. */
    if (cb_die_has(member, DW_AT_bit_offset))
        first += (cb_die_number(member, DW_AT_byte_size) ?: piece.size) * 8 -
                 cb_die_number(member, DW_AT_bit_offset) - bits;
    piece.offset = first / 8;
    piece.size = (first + bits + 7) / 8 - piece.offset;
    cb_short_text_append_number(&piece.type, ":", bits, "");
    if (bits)
        (void)cb_vector_push(&flattener->pieces, piece);
}

static void add_member(struct flattener *flattener, struct cb_die member, uint64_t start,
                       struct cb_short_text path, unsigned depth, unsigned nesting)
{
    const char *name = cb_die_name(member);
    CB_AUTO_DIE type = cb_die_type(member);
    CB_AUTO_DIE bare = cb_type_strip(type);
    bool is_hidden = !name || cb_is_reserved_name(name);
    if (is_value_buffer(bare)) {
        cb_die_replace(&type, cb_type_first_argument(bare));
        cb_die_replace(&bare, cb_type_strip(type));
        path = (struct cb_short_text){0};
        name = "value";
        is_hidden = false;
    }
    bool is_record = cb_is_record_tag(cb_die_tag(bare));
    bool opens = is_record &&
                 (!name || (depth < flattener->deepest && cb_die_tag(bare) != DW_TAG_union_type &&
                            (is_hidden || !cb_is_library_record(flattener->dwarf, bare))));
    if (opens)
        cb_die_replace(&bare, cb_type_define(flattener->dwarf, bare));
    if (is_record && !has_data(bare) && (!opens || name))
        return;
    bool is_table = name && cb_starts_with(name, "_vptr");
    if (name) {
        cb_short_text_append(&path, !path.length ? "" : flattener->fortran ? "%" : ".");
        cb_short_text_append(&path, is_table ? "(vtable pointer)" : name);
    }
    if (opens && !cb_die_has(bare, DW_AT_declaration)) {
        add_record(flattener, bare, start, path, depth + (name != NULL), nesting + 1);
        return;
    }

    struct piece piece = {
        start, cb_type_size(bare, flattener->fortran), flattener->pieces.count, path, {0}};
    if (is_table)
        cb_short_text_append(&piece.type, "void *");
    else
        cb_type_spell(type, flattener->fortran, &piece.type);
    if (!name)
        cb_short_text_append(&piece.name, path.length ? "" : piece.type.chars);
    if (cb_die_has(member, DW_AT_bit_size)) {
        add_bit_field(flattener, member, start, piece);
        return;
    }
    if (cb_die_has(bare, DW_AT_data_location)) {
        piece.size = 0;
    } else if (cb_die_tag(bare) == DW_TAG_array_type && !piece.size) {
        CB_AUTO_DIE element = cb_die_type(bare);
        flattener->tail = start;
        flattener->tail_size = cb_type_size(element, flattener->fortran);
    }
    (void)cb_vector_push(&flattener->pieces, piece);
}

static void add_piece(struct flattener *flattener, struct cb_die type, uint64_t start,
                      struct cb_short_text name)
{
    struct piece piece = {start, cb_type_size(type, false), flattener->pieces.count, name, {0}};
    cb_type_spell(type, false, &piece.type);
    if (piece.size)
        (void)cb_vector_push(&flattener->pieces, piece);
}

static void add_rust_value(struct flattener *flattener, struct cb_die type, uint64_t start,
                           struct cb_short_text path, unsigned depth, unsigned nesting)
{
    CB_AUTO_DIE inner = cb_rust_unwrap(flattener->dwarf, type);
    if (depth < flattener->deepest && cb_die_tag(inner) == DW_TAG_structure_type &&
        cb_rust_shows_members(flattener->dwarf, inner))
        add_record(flattener, inner, start, path, depth + 1, nesting + 1);
    else
        add_piece(flattener, type, start, path);
}

static void add_rust_member(struct flattener *flattener, struct cb_die member, uint64_t start,
                            struct cb_short_text path, unsigned depth, unsigned nesting)
{
    CB_AUTO_DIE type = cb_die_type(member);
    cb_short_text_append(&path, path.length ? "." : "");
    cb_short_text_append(&path, cb_rust_member_name(cb_die_name(member)) ?: "?");
    add_rust_value(flattener, type, start, path, depth, nesting);
}

/* A variant has one member, whose record spans the enum. A lone value takes the variant's name. */
static void add_variant(struct flattener *flattener, struct cb_die variant)
{
    CB_AUTO_DIE member = cb_die_child(variant);
    CB_AUTO_DIE record = cb_die_type(member);
    struct cb_short_text name = {0};
    cb_short_text_append(&name, cb_die_name(member) ?: "?");
    unsigned count = 0;
    CB_AUTO_DIE last = {0};
    CB_FOR_EACH_CHILD(child, record)
    {
        if (cb_die_tag(child) != DW_TAG_member)
            continue;
        count++;
        cb_die_replace(&last, cb_die_at(child.file, cb_die_offset(child)));
    }
    CB_AUTO_DIE type = cb_die_type(last);
    if (count == 1 && strcmp(cb_die_name(last) ?: "", "__0") == 0)
        add_rust_value(flattener, type, cb_die_member_offset(last), name, 0, 0);
    else
        add_record(flattener, record, 0, name, 0, 0);
}

static void add_enum(struct flattener *flattener, struct cb_die variants)
{
    CB_FOR_EACH_CHILD(variant, variants)
    {
        if (cb_die_tag(variant) == DW_TAG_variant)
            add_variant(flattener, variant);
    }
    /* The tag may have no bytes of its own: values that a member cannot have stand for it. */
    CB_AUTO_DIE tag = cb_die_follow(variants, DW_AT_discr);
    uint64_t start = cb_die_member_offset(tag);
    cb_vector_for_each (piece, &flattener->pieces) {
        if (start - piece->offset < piece->size)
            return;
    }
    CB_AUTO_DIE type = cb_die_type(tag);
    struct cb_short_text name = {0};
    cb_short_text_append(&name, "(tag)");
    add_piece(flattener, type, start, name);
}

static void add_record(struct flattener *flattener, struct cb_die record, uint64_t start,
                       struct cb_short_text prefix, unsigned depth, unsigned nesting)
{
    CB_FOR_EACH_CHILD(member, record)
    {
        if (nesting > DEEPEST_BASE || ++flattener->visits > MOST_VISITS)
            return;
        unsigned tag = cb_die_tag(member);
        if (tag == DW_TAG_inheritance && cb_die_number(member, DW_AT_virtuality))
            flattener->has_virtual_base = true;
        else if (tag == DW_TAG_member && flattener->rust)
            add_rust_member(flattener, member, start + cb_die_member_offset(member), prefix, depth,
                            nesting);
        else if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
                 !cb_die_has(member, DW_AT_declaration))
            add_member(flattener, member, start + cb_die_member_offset(member), prefix, depth,
                       nesting);
    }
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    return CB_COMPARE(a->offset, b->offset) ?: CB_COMPARE(a->order, b->order);
}

static void join(struct cb_short_text *text, const char *more)
{
    if (text->length + strlen(more) < LONGEST_SHARED_NAME) {
        cb_short_text_append(text, "|");
        cb_short_text_append(text, more);
    } else if (!cb_ends_with(text->chars, "|...")) {
        cb_short_text_append(text, "|...");
    }
}

/** Cuts the pieces to the record, and makes one of those that share bytes. */
static void merge_pieces(struct flattener *flattener, uint64_t size)
{
    cb_vector_sort(&flattener->pieces, compare_pieces);
    struct piece *pieces = flattener->pieces.items;
    size_t count = flattener->pieces.count, kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct piece piece = pieces[i], *last = kept ? &pieces[kept - 1] : NULL;
        bool is_tail = flattener->tail_size && piece.offset == flattener->tail && i + 1 == count;
        if (piece.offset >= size + is_tail)
            continue;
        uint64_t room = size - piece.offset;
        if (!piece.size && i + 1 < count)
            room = CB_MIN(room, pieces[i + 1].offset - piece.offset);
        piece.size = piece.size && piece.size < room ? piece.size : room;
        if (is_tail)
            piece.size = CB_MAX(room, CB_MIN(flattener->tail_size, UINT32_MAX - size));
        if (last && piece.size && piece.offset < last->offset + last->size) {
            last->size = CB_MAX(last->size, piece.offset + piece.size - last->offset);
            join(&last->name, piece.name.chars);
            join(&last->type, piece.type.chars);
        } else if (piece.size) {
            pieces[kept++] = piece;
        }
    }
    if (kept > MOST_FIELDS) {
        struct piece *rest = &pieces[MOST_FIELDS - 1];
        *rest = (struct piece){.offset = rest->offset, .size = size - rest->offset};
        cb_short_text_append_number(&rest->name, "(", kept - MOST_FIELDS + 1, " more fields)");
        cb_short_text_append(&rest->type, "...");
        kept = MOST_FIELDS;
    }
    flattener->pieces.count = kept;
}

static bool make_fields(struct flattener *flattener, struct cb_layout *layout)
{
    struct cb_arena *arena = &flattener->dwarf->arena;
    struct cb_field *fields =
        cb_arena_alloc(arena, (2 * flattener->pieces.count + 1) * sizeof(*fields));
    if (!fields)
        return false;
    layout->fields = fields;
    uint32_t end = 0;
    cb_vector_for_each (piece, &flattener->pieces) {
        if (piece->offset > end)
            *fields++ = (struct cb_field){end, piece->offset - end, NULL, NULL};
        *fields =
            (struct cb_field){piece->offset, piece->size, cb_arena_strdup(arena, piece->name.chars),
                              cb_arena_strdup(arena, piece->type.chars)};
        if (!fields->name || !fields->type)
            return false;
        fields++;
        end = piece->offset + piece->size;
        layout->open_ended = flattener->tail_size && piece->offset == flattener->tail;
    }
    /* Only the running program knows where virtual bases lie. */
    if (end < layout->size)
        *fields++ = (struct cb_field){end, layout->size - end,
                                      flattener->has_virtual_base ? "(virtual bases)" : NULL,
                                      flattener->has_virtual_base ? "..." : NULL};
    layout->field_count = fields - layout->fields;
    return true;
}

static bool flatten(struct cb_dwarf *dwarf, struct cb_die record, bool fortran,
                    struct cb_layout *layout)
{
    bool rust = cb_type_is_rust(record);
    CB_AUTO_DIE variants = rust ? cb_rust_variants(record) : (struct cb_die){0};
    if (rust && !variants.handle && !cb_rust_shows_members(dwarf, record))
        return true;
    struct flattener flattener = {0};
    for (unsigned deepest = DEEPEST_RECORD;; deepest /= 2) {
        cb_vector_deinit(&flattener.pieces);
        flattener = (struct flattener){
            .dwarf = dwarf, .fortran = fortran, .rust = rust, .deepest = deepest};
        if (variants.handle)
            add_enum(&flattener, variants);
        else
            add_record(&flattener, record, 0, (struct cb_short_text){0}, 0, 0);
        if (!deepest || (flattener.pieces.count <= MOST_FIELDS && flattener.visits <= MOST_VISITS))
            break;
    }
    /* An `Option<Box<T>>` is a pointer and nothing more. */
    if (variants.handle && flattener.pieces.count == 1)
        flattener.pieces.count = 0;
    merge_pieces(&flattener, layout->size);
    bool made = flattener.visits <= MOST_VISITS &&
                (!flattener.pieces.count || make_fields(&flattener, layout));
    cb_vector_deinit(&flattener.pieces);
    return made;
}

/* The element under any arrays and typedefs. A typedef that is a record's only name is kept. */
static struct cb_die element_of(struct cb_dwarf *dwarf, struct cb_die type)
{
    struct cb_die element = cb_die_at(type.file, cb_die_offset(type));
    for (unsigned i = 0; i < DEEPEST_BASE; i++) {
        if (cb_type_is_rust(element))
            cb_die_replace(&element, cb_rust_unwrap(dwarf, element));
        CB_AUTO_DIE bare = cb_type_strip(element);
        if (cb_die_tag(bare) == DW_TAG_array_type && !cb_die_has(bare, DW_AT_GNU_vector))
            cb_die_replace(&element, cb_die_type(bare));
        else if (cb_starts_with(cb_die_name(bare) ?: "", "array<"))
            cb_die_replace(&element, cb_type_first_argument(bare));
        else
            break;
    }
    CB_AUTO_DIE bare = cb_type_strip(element);
    for (unsigned i = 0; i < DEEPEST_BASE && cb_die_offset(element) != cb_die_offset(bare); i++) {
        CB_AUTO_DIE inner = cb_die_type(element);
        if (cb_die_tag(element) == DW_TAG_typedef && !cb_die_name(bare) &&
            cb_die_tag(bare) != DW_TAG_pointer_type && cb_die_offset(inner) == cb_die_offset(bare))
            break;
        cb_die_replace(&element, cb_die_type(element));
    }
    return element;
}

const struct cb_layout *cb_layout_of_type(struct cb_dwarf *dwarf, struct cb_die type)
{
    CB_AUTO_DIE element = element_of(dwarf, type);
    uint64_t offset = cb_die_offset(element);
    struct cb_layout *layout = cb_map_get(&dwarf->layouts, (uintptr_t)element.file, offset);
    if (layout || !element.handle)
        return layout && layout->size ? layout : NULL;
    layout = cb_arena_new(&dwarf->arena, struct cb_layout);
    if (!layout || !cb_map_put(&dwarf->layouts, (uintptr_t)element.file, offset, layout))
        return NULL;

    struct cb_dwarf_unit *unit = cb_dwarf_unit_of(dwarf, element);
    bool fortran = unit && cb_dwarf_is_fortran(dwarf, unit);
    CB_AUTO_DIE bare = cb_type_define(dwarf, element);
    struct cb_short_text name = {0};
    if (unit && cb_is_c_language(cb_dwarf_unit_language(dwarf, unit)))
        cb_short_text_append(&name, cb_type_keyword(element));
    cb_type_spell(element, fortran, &name);
    uint64_t size = cb_type_size(bare, fortran);
    layout->name = cb_arena_strdup(&dwarf->arena, name.chars);
    layout->size = layout->name && size <= INT32_MAX ? size : 0;
    if (layout->size && cb_is_record_tag(cb_die_tag(bare)) &&
        !flatten(dwarf, bare, fortran, layout))
        layout->size = 0;
    return layout->size ? layout : NULL;
}
