/* SPDX-License-Identifier: MIT */
/**
 * @file Decides whether a function of the program owns a block, or passes it to its caller.
 *
 * Wrappers return the block or store it through a parameter. Containers and pools keep it in their
 * object, which the caller names.
 */
#include "symbolize/naming/classes.h"
#include "symbolize/naming/inline_level.h"
#include "symbolize/naming/known_code.h"

static struct cb_die member_type(const struct cb_inline_level *level, const char *path)
{
    return cb_root_local(level, path)
               ? (struct cb_die){0}
               : cb_member_type(level->frame.module->dwarf, level->class_type, path);
}

static bool is_member(const struct cb_inline_level *level, const char *path)
{
    CB_AUTO_DIE type = member_type(level, path);
    return type.handle;
}

/* Whether only its name tells the member from another, as with the `x` and `y` of particles. */
static bool has_twin(const struct cb_inline_level *level, const char *path)
{
    CB_AUTO_DIE type = member_type(level, path);
    return !cb_is_generic_member(path) &&
           cb_count_members_of_type(level->frame.module->dwarf, level->class_type, type) > 1;
}

static bool is_template(struct cb_die record)
{
    return strchr(cb_die_name(record) ?: "", '<');
}

static bool is_reference(const struct cb_local *local)
{
    CB_AUTO_DIE type = cb_local_type(local);
    CB_AUTO_DIE pointee = cb_type_pointee(type);
    return pointee.handle && !cb_type_pointer_kind(type);
}

/* The number that a parameter has among the arguments of a call. Rust counts `self` as one. */
static unsigned argument_number(const struct cb_inline_level *level, const struct cb_local *local)
{
    bool has_self = level->is_rust && level->class_type.handle && !level->is_constructor;
    return local && local->parameter_number ? local->parameter_number - has_self : 0;
}

/*
 * A class that owns one block is a container, and the block is named after the variable of that
 * class. With several, each is named after its member. So is one that has a telling name and is
 * filled by an ordinary method, since such a class is a part of the program and not a wrapper.
 */
static bool is_container_method(const struct cb_inline_level *level,
                                const struct cb_block_evidence *evidence)
{
    const char *name = evidence->name.chars;
    struct cb_die record = level->class_type;
    bool grows = level->is_constructor || cb_is_growth_method(level->function);
    /* Where the debug information has no variables, only the names can tell. */
    if (!record.handle)
        return grows && !cb_dwarf_scope_locals(level->frame.module->dwarf, level->scope) &&
               (!level->is_constructor || cb_is_generic_member(name) ||
                strchr(level->place->function, '<'));
    bool wraps = is_member(level, name) && (is_template(record) || cb_is_generic_member(name));
    /* A template that links a new node to a member is a list or tree. */
    if (is_template(record) && evidence->may_be_single && !level->is_constructor &&
        is_member(level, level->target.copied_to.chars))
        return true;
    if (!grows && !wraps)
        return false;
    return cb_type_count_owners(record) <= 1 ||
           (is_template(record) && grows && !level->is_constructor && !has_twin(level, name)) ||
           (evidence->is_only_allocation && cb_has_one_kind_of_pointer(record));
}

static struct cb_ownership hand_to_object(struct cb_inline_level *level, struct cb_short_text name)
{
    level->handover.route = level->is_constructor      ? CB_ROUTE_RESULT
                            : level->class_type.handle ? CB_ROUTE_RECEIVER
                                                       : CB_ROUTE_UNKNOWN;
    level->handover.in_container |= !cb_is_inner_part(level->handover.part);
    /* All variables of the class would share the member's name. */
    bool is_shared = is_template(level->class_type) || cb_is_generic_member(name.chars);
    return (struct cb_ownership){true, is_shared ? (struct cb_short_text){0} : name};
}

/* Whether the function looks as if it handed out a piece of memory of a size that it is given. */
static bool hands_out_memory(const struct cb_inline_level *level)
{
    CB_AUTO_DIE function = cb_dwarf_scope_die(level->scope);
    CB_AUTO_DIE result = cb_die_type(function);
    if (!cb_points_to_bytes(result))
        return cb_type_pointer_kind(result) && cb_is_named_like_allocator(level->function);
    for (const struct cb_local *local =
             cb_dwarf_scope_locals(level->frame.module->dwarf, level->scope);
         local; local = local->next) {
        CB_AUTO_DIE type = cb_local_type(local);
        cb_die_replace(&type, cb_type_strip(type));
        if (local->parameter_number && cb_die_tag(type) == DW_TAG_base_type)
            return true;
    }
    return false;
}

static bool returns_constant(const struct cb_inline_level *level)
{
    CB_AUTO_DIE function = cb_dwarf_scope_die(level->scope);
    CB_AUTO_DIE result = cb_die_type(function);
    CB_AUTO_DIE pointee = cb_type_pointee(result);
    return cb_die_tag(pointee) == DW_TAG_const_type;
}

/* A function that fills a record and returns an error message has the heading of a pool's too. */
static bool acts_as_pool(const struct cb_inline_level *level,
                         const struct cb_block_evidence *evidence, const char *type)
{
    if (cb_is_named_like_pool(type))
        return evidence->is_only_allocation || hands_out_memory(level);
    return hands_out_memory(level) && !returns_constant(level) &&
           (evidence->is_only_allocation || !evidence->returns_other);
}

/* Whether @p path is in a pool: the method's object, or a record that a parameter points to. */
static bool keeps_in_pool(struct cb_inline_level *level, const struct cb_block_evidence *evidence,
                          const char *path, struct cb_ownership *ret)
{
    const struct cb_local *root = cb_root_local(level, path);
    unsigned argument = cb_plain_local(level, path) ? 0 : argument_number(level, root);
    CB_AUTO_DIE pointer = cb_local_type(root);
    CB_AUTO_DIE pointee = cb_type_pointee(pointer);
    const char *pool = cb_record_name(argument ? pointee : level->class_type);
    if (!pool || !(argument || is_member(level, path)) || !acts_as_pool(level, evidence, pool))
        return false;
    *ret = (struct cb_ownership){.hands_on = true};
    cb_short_text_append_bytes(&ret->name, pool, strcspn(pool, "<"));
    level->handover = (struct cb_handover){
        .function = level->handover.function,
        .class_name = level->handover.class_name,
        .route = level->is_constructor || argument ? CB_ROUTE_RESULT : CB_ROUTE_RECEIVER,
        .out_argument = argument,
        .pool_growth = level->place,
        .pool_class = pool,
    };
    return true;
}

/* A block that is returned whole is the caller's, even if a pool keeps a list of such blocks. */
static bool grows_pool(struct cb_inline_level *level, const struct cb_block_evidence *evidence,
                       struct cb_ownership *ret)
{
    const struct cb_target *target = &level->target;
    if (level->given.in_container && !level->handover.part.depth)
        return false;
    if (evidence->returned && !(target->request.padded && is_member(level, target->name.chars)))
        return keeps_in_pool(level, evidence, target->advanced_to.chars, ret);
    return keeps_in_pool(level, evidence, evidence->name.chars, ret) ||
           keeps_in_pool(level, evidence, target->copied_to.chars, ret) ||
           (target->is_element && keeps_in_pool(level, evidence, target->put_in.chars, ret));
}

/* The evidence names the pool that the callee made grow, and not what was asked of it. */
static struct cb_ownership find_pool_owner(struct cb_inline_level *level,
                                           const struct cb_block_evidence *evidence)
{
    const char *name = evidence->name.chars;
    level->handover.out_argument = argument_number(level, cb_plain_local(level, name));
    if (level->handover.out_argument)
        return (struct cb_ownership){true, evidence->name};
    CB_AUTO_DIE member = member_type(level, name);
    CB_AUTO_DIE pointee = cb_type_pointee(member);
    if (pointee.handle) {
        level->handover.class_name = cb_die_name(level->class_type);
        level->handover.is_borrowed = level->handover.class_name;
        return (struct cb_ownership){level->handover.is_borrowed, evidence->name};
    }
    if (member.handle && is_container_method(level, evidence))
        return hand_to_object(level, evidence->name);
    return (struct cb_ownership){.name = evidence->name};
}

struct cb_ownership cb_find_lender(struct cb_inline_level *level)
{
    const char *borrower = level->given.class_name, *names[2];
    struct cb_ownership ownership = {.hands_on = cb_is_or_extends(level->class_type, borrower)};
    level->handover.is_borrowed = ownership.hands_on;
    level->handover.class_name = borrower;
    /* The class that holds both the borrower and one such pool has lent it. */
    if (!ownership.hands_on && cb_members_of_class(level->class_type, borrower, names, 1) &&
        cb_members_of_class(level->class_type, level->given.pool_class, names, 2) == 1)
        cb_short_text_append(&ownership.name, names[0]);
    return ownership;
}

/* The argument through which the caller gets the block, or 0. */
static unsigned find_out_argument(const struct cb_inline_level *level,
                                  const struct cb_block_evidence *evidence,
                                  const struct cb_local *local)
{
    const char *name = evidence->name.chars;
    bool fills_container = level->target.is_receiver && cb_local_pointer_kind(local);
    /* In Rust, a box is stored through a parameter to link it into a list or tree. */
    if (level->is_rust && level->handover.record && *name == '*')
        return 0;
    if (*name != '*' && !(evidence->passed && !evidence->returned) &&
        !((evidence->is_small || cb_is_generic_member(name)) &&
          (is_reference(local) || fills_container)) &&
        !(evidence->is_small && level->is_fortran))
        return 0;
    return local ? argument_number(level, local) : level->target.parameter_number;
}

/* The nodes of a list or tree are one data structure, whoever asks for each. */
static bool is_node(const struct cb_inline_level *level, const struct cb_block_evidence *evidence,
                    const struct cb_local *local)
{
    return cb_local_pointer_kind(local) == CB_POINTS_TO_RECORD && evidence->may_be_single &&
           cb_returned_kind(level) != CB_POINTS_TO_VOID;
}

/* A node's method that makes another node is not the method of a container. */
static bool makes_own_kind(const struct cb_inline_level *level)
{
    const char *own = cb_die_name(level->class_type) ?: "";
    return level->handover.record &&
           cb_find_word(own, strcspn(own, "<"), level->handover.record, strncmp);
}

struct cb_ownership cb_find_owner(struct cb_inline_level *level,
                                  const struct cb_block_evidence *evidence)
{
    struct cb_ownership ownership = {.name = evidence->name};
    if (level->target.on_self)
        return hand_to_object(level, evidence->name);
    if (level->given.pool_growth)
        return find_pool_owner(level, evidence);
    if (grows_pool(level, evidence, &ownership))
        return ownership;

    const char *name = evidence->name.chars;
    const struct cb_local *local = cb_plain_local(level, name);
    bool is_local = local || (level->target.is_local && !cb_root_local(level, name));
    bool is_named_wrapper = level->has_name && cb_is_named_like_allocator(level->function);
    bool returns_bytes = cb_returned_kind(level) == CB_POINTS_TO_VOID;
    bool is_generic = cb_is_generic_name(name + (*name == '*')) ||
                      (evidence->returned && cb_local_pointer_kind(local) == CB_POINTS_TO_VOID);
    bool in_container = is_container_method(level, evidence) && !makes_own_kind(level);

    if ((level->handover.out_argument = find_out_argument(level, evidence, local))) {
        ownership.hands_on = true;
    } else if (is_node(level, evidence, local)) {
        if (in_container && level->class_type.handle && !evidence->returned)
            return hand_to_object(level, (struct cb_short_text){0});
    } else if (evidence->returned && (!*name || is_local)) {
        ownership.hands_on = !*name || is_named_wrapper || in_container || evidence->is_small ||
                             is_generic || returns_bytes;
        level->handover.route = CB_ROUTE_RESULT;
    } else if (in_container) {
        ownership = hand_to_object(level, evidence->name);
    } else {
        ownership.hands_on =
            *name ? is_local && is_named_wrapper : is_named_wrapper || returns_bytes;
    }
    if (ownership.hands_on &&
        (is_generic || is_named_wrapper || *name == '*' || evidence->passed || returns_bytes))
        ownership.name = (struct cb_short_text){0};
    return ownership;
}
