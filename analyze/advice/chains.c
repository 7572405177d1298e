/* SPDX-License-Identifier: MIT */
/*
 * What a chase goes through. Only a list that is traversed gains from nodes that lie in order: a
 * look-up in a hash table or a tree visits other nodes each time.
 */
#include "analyze/advice/rules.h"

/** With more nodes for each head, the order of a chain's nodes matters as it does in a list. */
#define LONGEST_HASH_CHAIN 8
/** With fewer, the load that was taken for the head has another purpose. */
#define SHORTEST_HASH_CHAIN 0.05
/** A descent takes each side in at least this part of its rounds. */
#define LEAST_TURNS 0.15
/** The top of a tree stays in the cache, while a traversal misses at nearly every node. */
#define MOST_MISSES_OF_DESCENT 0.85

const char *const cb_chain_names[CB_CHAINS] = {"list", "hash", "tree"};

/** The points of one object that chase in one loop. */
struct chase {
    const struct cb_evidence *evidence;
    const struct cb_access_point *first;
    /** The accesses of its busiest point, and the first-level misses of all. */
    uint64_t visits, misses;
    /** The pointers to other nodes that it follows often. */
    size_t links;
};

static bool is_in_chase(const struct chase *chase, const struct cb_access_point *point)
{
    return point->chases && point->loop_id == chase->first->loop_id;
}

/** How many children of a node the field points to. An array counts as two. */
static size_t count_links(const struct cb_row *row, const struct cb_profile_field *field)
{
    if (strcasestr(field->name, "prev") || strcasestr(field->name, "parent") ||
        field->size < sizeof(uint32_t))
        return 0;
    /* The links of a library's tree have the type of a base class, and others may be indices. */
    const char *type = field->type ?: "";
    bool is_link = (strchr(type, '*') && row->type_name && strstr(type, row->type_name)) ||
                   strcasestr(field->name, "left") || strcasestr(field->name, "right") ||
                   strcasestr(field->name, "child");
    return !is_link ? 0 : strchr(type, '[') ? 2 : 1;
}

static struct cb_error *take_link(struct cb_result *result, void *context)
{
    struct chase *chase = context;
    uint64_t accesses = cb_result_number(result);
    struct cb_profile_field field = cb_result_field(result);
    if (cb_ratio(accesses, chase->visits) >= LEAST_TURNS)
        chase->links += count_links(chase->evidence->row, &field);
    return NULL;
}

/*
 * The parameters of the queries are the chase's first location, its object, the metric of accesses,
 * the object's type, whether the name of that speaks of hashing, and the least number of steps.
 */
static const char links_sql[] =
    "SELECT sum(c.value), f.offset, f.size, f.name, f.type_name FROM count c"
    " JOIN location l ON l.id = c.location JOIN field f ON f.type = ?4 AND f.offset = c.offset"
    " WHERE c.metric = ?3 AND c.object = ?2 AND l.chases AND l.access = 'read'"
    " AND f.name IS NOT NULL AND l.id IN " CB_SQL_NEIGHBOURS " GROUP BY f.offset";

/* SQL for where the location `l` lies, as seen from the chasing location `p`. */
#define IN_ITS_ROUTINE                                                                             \
    " l.module IS p.module AND coalesce(l.routine, l.function) IS coalesce(p.routine, p.function)"
#define IN_ITS_LOOP " l.loop IS p.loop"
#define AROUND_ITS_LOOP                                                                            \
    " l.loop IS iif(p.callee IS NULL, (SELECT parent FROM loop WHERE id = p.loop), p.loop)"

/** Of the instruction `l` in the object `o`. */
#define IS_BUCKET_LOAD                                                                             \
    " o.kind != 'stack' AND l.access = 'read' AND s.size IN (4, 8) AND s.steps >= ?6"              \
    " AND 2 * s.near < s.steps AND 2 * s.regular < s.steps"
/** A load ahead of the chase counts for the chase's loop if it has that loop's source line. */
#define PRECEDES_CHASE                                                                             \
    " NOT l.chases AND (" AROUND_ITS_LOOP " OR" IN_ITS_LOOP                                        \
    " AND (?5 OR l.address < (SELECT min(address) FROM location WHERE loop IS p.loop AND "         \
    "chases)))"
/** A compiler may load a bucket and each link with one instruction. */
#define IS_SHARED_WITH_BUCKETS                                                                     \
    " l.chases AND" IN_ITS_LOOP " AND l.id IN (SELECT location FROM stride WHERE object = ?2)"     \
    " AND (SELECT name FROM type WHERE id = o.type) LIKE '%*'"

/** The busiest load of a bucket. That is in another object, unless both are a library's. */
static const char heads_sql[] =
    "SELECT sum(c.value) FROM location p, stride s JOIN location l ON l.id = s.location"
    " JOIN object o ON o.id = s.object"
    " JOIN count c ON c.metric = ?3 AND c.object = o.id AND c.location = l.id"
    " WHERE p.id = ?1 AND (o.id != ?2 OR ?5) AND" IS_BUCKET_LOAD " AND" IN_ITS_ROUTINE
    " AND (" PRECEDES_CHASE " OR" IS_SHARED_WITH_BUCKETS ") GROUP BY o.id, l.id ORDER BY 1";

/** The accesses of the chase's first instruction to other objects, which are records. */
static const char other_nodes_sql[] =
    "SELECT sum(value) FROM count WHERE metric = ?3 AND location = ?1 AND object != ?2"
    " AND offset >= 0";

static const char first_nodes_sql[] =
    "SELECT l.id FROM location p, location l WHERE p.id = ?1"
    " AND" IN_ITS_ROUTINE " AND (" IN_ITS_LOOP " OR" AROUND_ITS_LOOP ")";

/** A compiler or a library may visit a chain's first node before the loop. */
static struct cb_error *take_first_node(struct cb_result *result, void *context)
{
    const struct chase *chase = context;
    struct cb_access_point *point = cb_point_at(chase->evidence, cb_result_number(result));
    if (point && point->walk == CB_WALK_IRREGULAR) {
        point->walk = CB_WALK_CHASING;
        point->chain = CB_CHAIN_HASH;
        point->rounds = chase->first->rounds;
    }
    return NULL;
}

static struct cb_error *judge_chase(struct cb_evidence *evidence, struct chase *chase)
{
    const int64_t parameters[] = {chase->first->location,
                                  evidence->row->object,
                                  cb_find_unit(evidence->profile, CB_UNIT_ACCESSES),
                                  evidence->row->type,
                                  strcasestr(evidence->row->type_name ?: "", "hash") != NULL,
                                  CB_ENOUGH_SAMPLES};
    const int count = CB_ARRAY_SIZE(parameters);
    int64_t heads = 0, other_nodes = 0;
    if (cb_ends_with(evidence->row->type_name ?: "", "*"))
        CB_TRY(
            cb_query_number(evidence->profile, other_nodes_sql, parameters, count, &other_nodes));
    /* Then this object has the buckets, and the chains are elsewhere. */
    bool has_heads = cb_ratio(other_nodes, chase->visits) >= SHORTEST_HASH_CHAIN;
    CB_TRY(cb_query(evidence->profile, links_sql, parameters, count, take_link, chase));
    CB_TRY(cb_query_number(evidence->profile, heads_sql, parameters, count, &heads));
    double rounds = cb_ratio(chase->visits, heads);
    enum cb_chain_kind chain = CB_CHAIN_LIST;
    if (chase->links > 1 && cb_ratio(chase->misses, chase->visits) <= MOST_MISSES_OF_DESCENT)
        chain = CB_CHAIN_TREE;
    else if (rounds >= SHORTEST_HASH_CHAIN && rounds <= LONGEST_HASH_CHAIN)
        chain = CB_CHAIN_HASH;
    cb_vector_for_each (point, &evidence->points) {
        if (is_in_chase(chase, point)) {
            if (has_heads && point->walk == CB_WALK_CHASING)
                point->walk = CB_WALK_IRREGULAR;
            point->chain = chain;
            point->rounds = chain == CB_CHAIN_HASH ? rounds : 0;
        }
    }
    return chain == CB_CHAIN_HASH ? cb_query(evidence->profile, first_nodes_sql, parameters, count,
                                             take_first_node, chase)
                                  : NULL;
}

struct cb_error *cb_find_chains(struct cb_evidence *evidence)
{
    cb_vector_for_each (first, &evidence->points) {
        if (!evidence->has_levels || !first->chases)
            continue;
        struct chase chase = {evidence, .first = first};
        bool is_judged = false;
        cb_vector_for_each (point, &evidence->points) {
            if (!is_in_chase(&chase, point))
                continue;
            is_judged |= point < first;
            chase.visits = CB_MAX(chase.visits, cb_point_accesses(evidence, point));
            chase.misses += point->values[evidence->levels->metric];
        }
        if (!is_judged && chase.visits)
            CB_TRY(judge_chase(evidence, &chase));
    }
    return NULL;
}
