/* SPDX-License-Identifier: MIT */
#include "profile/views/tree.h"

#include "base/map.h"
#include "profile/views/views.h"

/** What is deeper counts for the node at this depth. */
#define DEEPEST_NODE 256

const char *const cb_tree_kind_names[CB_TREE_KINDS] = {"routine", "inlined", "loop",
                                                       "library", "unseen",  "unplaced"};

struct node {
    struct cb_tree_node shown;
    /** Tells it from its siblings, and a routine from those above it. */
    uint64_t key;
    CB_VECTOR(struct node *) children;
};

struct loop {
    const struct loop *parent;
    struct cb_tree_node shown;
};

struct location {
    struct cb_source_place place;
    const char *routine, *callee;
    /** The same for all locations of its routine. */
    int64_t routine_id;
    const struct loop *loop;
};

/** The node under which a call's callee goes. */
struct call {
    struct node *node;
    /** It or one of its callers was read late. */
    bool late;
};

/** How some code's cost was divided among stacks. */
struct division {
    double total;
    struct portion {
        struct call call;
        /** Null, or the location with a caller that stands for a library's code there. */
        const struct location *as_called;
        double weight;
        struct portion *next;
    } *portions;
};

/* In place of an object in the key of a division: all objects, and all the routine's locations. */
#define OF_LOCATION (-1)
#define OF_ROUTINE (-2)
/** All the locations of a routine, by how often they ran. */
#define OF_EXECUTIONS (-3)

struct builder {
    struct cb_profile *profile;
    struct cb_tree *tree;
    /** The counts are the very samples that the stacks came with. */
    bool are_stacks_counted;
    struct cb_arena arena;
    /** The first three by id, and the nodes by their parent and key. */
    struct cb_map loops, locations, calls, divisions, nodes;
    struct node root, *unseen;
    /** In a tree of time, the index of the cause whose values are being added. */
    size_t cause;
    bool lacked_memory;
};

static struct node *parent_of(const struct node *node)
{
    return (struct node *)node->shown.parent;
}

static struct node *enter(struct builder *builder, struct node *parent, uint64_t key,
                          struct cb_tree_node shown)
{
    struct node *node = cb_map_get(&builder->nodes, (uintptr_t)parent, key);
    if (node || parent->shown.depth == DEEPEST_NODE)
        return node ?: parent;
    node = cb_arena_new(&builder->profile->strings, struct node);
    if (!node || !cb_map_put(&builder->nodes, (uintptr_t)parent, key, node) ||
        !cb_vector_push(&parent->children, node)) {
        builder->lacked_memory = true;
        return parent;
    }
    shown.parent = &parent->shown;
    shown.depth = parent == &builder->root ? 0 : parent->shown.depth + 1;
    *node = (struct node){.shown = shown, .key = key};
    return node;
}

/** A routine that is on the path already is that node again, so recursion adds no depth. */
static struct node *enter_routine(struct builder *builder, struct node *parent,
                                  enum cb_tree_kind kind, struct cb_source_place place)
{
    const char *name = place.function ?: "unknown";
    uint64_t key = cb_hash_add(cb_hash_string(name), cb_hash_string(place.module));
    for (struct node *above = parent; above != &builder->root; above = parent_of(above)) {
        if (above->key == key)
            return above;
    }
    place.line = 0;
    return enter(builder, parent, key, (struct cb_tree_node){kind, name, .place = place});
}

static struct node *enter_loop(struct builder *builder, struct node *node, const struct loop *loop)
{
    if (!loop)
        return node;
    node = enter_loop(builder, node, loop->parent);
    if (strcmp(loop->shown.place.function ?: "", node->shown.place.function ?: "") != 0)
        node = enter_routine(builder, node, CB_TREE_INLINED, loop->shown.place);
    return enter(builder, node, cb_hash_add(cb_hash_string(loop->shown.name), CB_TREE_LOOP),
                 loop->shown);
}

/** The innermost node of a location, when its routine is called from @p node. */
static struct node *enter_location(struct builder *builder, struct node *node,
                                   const struct location *location)
{
    struct cb_source_place routine = location->place;
    if (location->routine)
        routine = (struct cb_source_place){routine.module, location->routine, NULL, 0};
    node = enter_routine(builder, node, CB_TREE_ROUTINE, routine);
    node->shown.place.file = node->shown.place.file ?: routine.file;
    node = enter_loop(builder, node, location->loop);
    if (location->routine &&
        strcmp(location->place.function ?: "", node->shown.place.function ?: "") != 0)
        node = enter_routine(builder, node, CB_TREE_INLINED, location->place);
    if (!location->callee)
        return node;
    return enter(builder, node, cb_hash_add(cb_hash_string(location->callee), CB_TREE_CALLEE),
                 (struct cb_tree_node){CB_TREE_CALLEE, location->callee,
                                       .place.function = location->callee});
}

static struct cb_error *take_loop(struct cb_result *result, void *context)
{
    struct builder *builder = context;
    int64_t id = cb_result_number(result);
    /* Found first, so that no loop of a damaged profile is its own parent. */
    const struct loop *parent = cb_map_get(&builder->loops, cb_result_number(result), 0);
    struct loop *loop = cb_map_obtain(&builder->loops, id, 0, &builder->arena, sizeof(*loop));
    CB_TRY_ALLOC(loop);
    loop->parent = parent;
    struct cb_row row = {0};
    CB_TRY(cb_take_view_columns(result, CB_BY_LOOP, &row));
    loop->shown = (struct cb_tree_node){CB_TREE_LOOP, row.name, row.place, .text = row.text};
    return NULL;
}

static struct cb_error *take_location(struct cb_result *result, void *context)
{
    struct builder *builder = context;
    struct location *location = cb_map_obtain(&builder->locations, cb_result_number(result), 0,
                                              &builder->arena, sizeof(*location));
    CB_TRY_ALLOC(location);
    location->place = cb_result_place(result);
    location->routine = cb_result_text(result, NULL);
    location->callee = cb_result_text(result, NULL);
    location->loop = cb_map_get(&builder->loops, cb_result_number(result), 0);
    location->routine_id = cb_result_number(result);
    return NULL;
}

/** Takes a call's id, or null for none. */
static struct call take_call_id(struct builder *builder, struct cb_result *result)
{
    const struct call *call = cb_map_get(&builder->calls, cb_result_number(result), 0);
    return call ? *call : (struct call){.node = &builder->root};
}

static struct cb_error *take_call(struct cb_result *result, void *context)
{
    struct builder *builder = context;
    int64_t id = cb_result_number(result);
    struct call parent = take_call_id(builder, result);
    const struct location *location = cb_map_get(&builder->locations, cb_result_number(result), 0);
    struct call *call = cb_map_obtain(&builder->calls, id, 0, &builder->arena, sizeof(*call));
    CB_TRY_ALLOC(call);
    call->node = location ? enter_location(builder, parent.node, location) : builder->unseen;
    call->late = cb_result_number(result) || parent.late;
    return NULL;
}

static struct cb_error *take_portion(struct cb_result *result, void *context)
{
    struct builder *builder = context;
    int64_t object = cb_result_number(result), code = cb_result_number(result);
    struct division *division =
        cb_map_obtain(&builder->divisions, object, code, &builder->arena, sizeof(*division));
    struct portion *portion = cb_arena_new(&builder->arena, struct portion);
    CB_TRY_ALLOC(division && portion);
    portion->call = take_call_id(builder, result);
    division->total += portion->weight = cb_result_real(result);
    portion->as_called = cb_map_get(&builder->locations, cb_result_number(result), 0);
    portion->next = division->portions;
    division->portions = portion;
    builder->tree->has_stacks = true;
    return NULL;
}

static void add_to(struct cb_tree_sum *sum, uint64_t value, bool is_estimate)
{
    sum->value += value;
    sum->estimated += is_estimate ? value : 0;
}

static void add_to_node(struct builder *builder, struct node *node, uint64_t value,
                        bool is_estimate)
{
    size_t causes = builder->tree->cause_count;
    add_to(&node->shown.own, value, is_estimate);
    for (; node; node = parent_of(node)) {
        add_to(&node->shown.inclusive, value, is_estimate);
        uint64_t **by_cause = &node->shown.by_cause;
        if (causes && !*by_cause)
            *by_cause = cb_arena_alloc(&builder->profile->strings, causes * sizeof(**by_cause));
        builder->lacked_memory |= causes && !*by_cause;
        if (*by_cause)
            (*by_cause)[builder->cause] += value;
    }
}

/** Accepts a null @p division. */
static void divide(struct builder *builder, const struct division *division,
                   const struct location *location, uint64_t value, bool is_measured)
{
    if (!division) {
        struct node *caller = builder->tree->has_stacks ? builder->unseen : &builder->root;
        add_to_node(builder, enter_location(builder, caller, location), value, false);
        return;
    }
    /* The running sum is what is rounded, so that the portions add up to the value. */
    double weight = 0;
    uint64_t given = 0;
    for (const struct portion *portion = division->portions; portion; portion = portion->next) {
        weight += portion->weight;
        double part = (double)value * (weight / division->total) + 0.5;
        uint64_t reached = portion->next && part < (double)value ? (uint64_t)part : value;
        if (reached > given)
            add_to_node(builder,
                        enter_location(builder, portion->call.node, portion->as_called ?: location),
                        reached - given, !is_measured || portion->call.late);
        given = CB_MAX(given, reached);
    }
}

static struct cb_error *take_value(struct cb_result *result, void *context)
{
    struct builder *builder = context;
    int64_t object = cb_result_number(result), id = cb_result_number(result);
    uint64_t value = cb_result_number(result);
    const struct location *location = cb_map_get(&builder->locations, id, 0);
    if (!location)
        return NULL;
    const struct division *division = cb_map_get(&builder->divisions, object, id);
    bool is_measured = builder->are_stacks_counted && division && division->total == (double)value;
    division = division ?: cb_map_get(&builder->divisions, OF_LOCATION, id);
    division = division ?: cb_map_get(&builder->divisions, OF_ROUTINE, location->routine_id);
    divide(builder, division, location, value, is_measured);
    return NULL;
}

static struct cb_error *take_cause(struct cb_result *result, void *context)
{
    struct builder *builder = context;
    struct cb_tree *tree = builder->tree;
    if (tree->cause_count == CB_MOST_TREE_CAUSES)
        return cb_error_create("%s has more than %d causes of time", builder->profile->name,
                               CB_MOST_TREE_CAUSES);
    struct cb_tree_cause *cause = &tree->causes[tree->cause_count++];
    cause->cause = cb_result_enum(result, cb_cause_names, CB_CAUSE_UNSEEN);
    cause->name = cb_result_text(result, NULL);
    return NULL;
}

static struct cb_error *take_time(struct cb_result *result, void *context)
{
    struct builder *builder = context;
    builder->cause = cb_result_number(result);
    int64_t id = cb_result_number(result);
    uint64_t cycles = cb_result_number(result);
    enum cb_time_cause cause = builder->tree->causes[builder->cause].cause;
    builder->tree->by_cause[builder->cause] += cycles;
    const struct location *location = cb_map_get(&builder->locations, id, 0);
    if (!location) {
        bool faults = cause == CB_CAUSE_FAULTS;
        struct cb_tree_node shown = {
            CB_TREE_UNPLACED, .name = faults ? "(page faults)" : "(generated or seldom run code)"};
        add_to_node(builder, enter(builder, &builder->root, CB_TREE_KINDS + faults, shown), cycles,
                    false);
        return NULL;
    }
    const struct division *by_misses =
        cb_map_get(&builder->divisions, OF_ROUTINE, location->routine_id);
    const struct division *by_executions =
        cb_map_get(&builder->divisions, OF_EXECUTIONS, location->routine_id);
    if (cb_cause_is_waiting(cause))
        by_executions = cb_map_get(&builder->divisions, OF_LOCATION, id) ?: by_executions;
    divide(builder, by_executions ?: by_misses, location, cycles, false);
    return NULL;
}

static int compare_siblings(const void *left, const void *right)
{
    const struct cb_tree_node *a = *(void *const *)left, *b = *(void *const *)right;
    return CB_COMPARE(b->inclusive.value, a->inclusive.value) ?: strcmp(a->name, b->name);
}

static struct cb_error *list_below(struct cb_tree *tree, struct node *node)
{
    cb_vector_sort(&node->children, compare_siblings);
    cb_vector_for_each (child, &node->children) {
        if (!(*child)->shown.inclusive.value)
            break;
        if (!(*child)->shown.depth)
            (*child)->shown.parent = NULL;
        CB_TRY_ALLOC(cb_vector_push(&tree->nodes, &(*child)->shown));
        CB_TRY(list_below(tree, *child));
    }
    return NULL;
}

static void builder_deinit(struct builder *builder)
{
    cb_map_for_each (entry, &builder->nodes)
        cb_vector_deinit(&((struct node *)entry->value)->children);
    cb_vector_deinit(&builder->root.children);
    cb_map_deinit(&builder->loops);
    cb_map_deinit(&builder->locations);
    cb_map_deinit(&builder->calls);
    cb_map_deinit(&builder->divisions);
    cb_map_deinit(&builder->nodes);
    cb_arena_deinit(&builder->arena);
}

#define WITH_ROUTINES                                                                              \
    "WITH code AS (SELECT *, min(id) OVER (PARTITION BY module, coalesce(routine, function))"      \
    " AS routine_id FROM location) "
#define WEIGHTS(key) "SELECT " key ", call, total(weight), -1 FROM stack"
#define OF_COSTS " WHERE weight > 0 AND object IS NOT NULL"
#define BY_CALL OF_COSTS " GROUP BY 1, 2, 3"

/* The table `time` has a library's instructions without their callers. */
#define CALLED_WEIGHTS(key)                                                                        \
    WITH_ROUTINES "SELECT " key ", call, total(weight), iif(l.instruction IS NULL, -1, l.id)"      \
                  " FROM stack JOIN location l ON l.id = location JOIN code ON code.id "           \
                  "= " CB_SQL_INSTRUCTION
#define BY_CALLER " GROUP BY 1, 2, 3, 5"

struct query {
    const char *sql;
    cb_result_handler *take;
};

/** The last of the queries has no SQL. */
static struct cb_error *build(struct cb_profile *profile, size_t metric,
                              const struct query *queries, struct cb_tree *ret)
{
    static const struct query of_code[] = {
        {"SELECT id, parent, function, module, function, file, line, text, 0, 0, depth, last_line,"
         " address FROM loop WHERE depth <= ?4 ORDER BY depth",
         take_loop},
        {WITH_ROUTINES
         "SELECT id, module, function, file, line, routine, callee, loop, routine_id FROM code",
         take_location},
        {"SELECT id, parent, coalesce(location, -1), late FROM call ORDER BY id", take_call},
    };
    *ret = (struct cb_tree){0};
    /* A simulation samples its stacks, and IBS takes the registers some instructions late. */
    CB_CLEANUP(builder_deinit)
    struct builder builder = {.profile = profile,
                              .tree = ret,
                              .are_stacks_counted = metric == 0 && !cb_is_simulated(profile) &&
                                                    strcmp(profile->run.source, "ibs") != 0};
    builder.unseen =
        enter(&builder, &builder.root, CB_TREE_UNSEEN,
              (struct cb_tree_node){.kind = CB_TREE_UNSEEN, .name = "(callers not seen)"});
    const int64_t parameters[] = {(int64_t)metric, OF_LOCATION, OF_ROUTINE, DEEPEST_NODE,
                                  OF_EXECUTIONS};
    for (size_t i = 0; i < CB_ARRAY_SIZE(of_code); i++)
        CB_TRY(cb_query(profile, of_code[i].sql, parameters, CB_ARRAY_SIZE(parameters),
                        of_code[i].take, &builder));
    for (; queries->sql; queries++)
        CB_TRY(cb_query(profile, queries->sql, parameters, CB_ARRAY_SIZE(parameters), queries->take,
                        &builder));
    CB_TRY_ALLOC(!builder.lacked_memory);
    ret->total = builder.root.shown.inclusive.value;
    return list_below(ret, &builder.root);
}

struct cb_error *cb_tree_init(struct cb_profile *profile, size_t metric, struct cb_tree *ret)
{
    static const struct query queries[] = {
        {WEIGHTS("object, location") BY_CALL, take_portion},
        {WEIGHTS("?2, location") BY_CALL, take_portion},
        {WITH_ROUTINES WEIGHTS("?3, routine_id") " JOIN code ON code.id = location" BY_CALL,
         take_portion},
        {"SELECT c.object, c.location, sum(c.value) FROM count c JOIN object o ON o.id = c.object"
         " WHERE c.metric = ?1" CB_WITHOUT_HITS " GROUP BY 1, 2",
         take_value},
        {0},
    };
    return build(profile, metric, queries, ret);
}

struct cb_error *cb_time_tree_init(struct cb_profile *profile, struct cb_tree *ret)
{
    static const struct query queries[] = {
        {CALLED_WEIGHTS("?2, code.id") OF_COSTS BY_CALLER, take_portion},
        {CALLED_WEIGHTS("?3, routine_id") OF_COSTS BY_CALLER, take_portion},
        {CALLED_WEIGHTS("?5, routine_id") " WHERE weight > 0 AND object IS NULL" BY_CALLER,
         take_portion},
        {"SELECT DISTINCT cause, name FROM time ORDER BY 1, 2", take_cause},
        {"SELECT dense_rank() OVER (ORDER BY cause, name) - 1, coalesce(location, -1),"
         " round(total(cycles)) FROM time GROUP BY cause, name, location",
         take_time},
        {0},
    };
    return build(profile, 0, queries, ret);
}
