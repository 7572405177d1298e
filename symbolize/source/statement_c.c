/* SPDX-License-Identifier: MIT */
/**
 * @file Statements of C, C++ and Rust.
 *
 * Compilers disagree on which token of a call its column means, so the search takes the postfix
 * expression around that token and works outwards until something keeps the value.
 */
#include "symbolize/source/statement.h"

#include "symbolize/source/expression.h"

enum {
    LONGEST_WALK = 256,
    DEEPEST_NESTING = 8,
    LONGEST_LOOKAHEAD = 2000
};

struct parser {
    const struct cb_tokens *tokens;
    const struct cb_call *call;
    struct cb_target *target;
};

#define IS(index, spellings) cb_token_is(parser->tokens, (index), (spellings))
#define TOKEN(index) cb_token_at(parser->tokens, (index))
#define IS_NAME(index) cb_token_is_name(parser->tokens, (index))
#define LEFT(index) cb_step_left(parser->tokens, (index))
#define RIGHT(index) cb_step_right(parser->tokens, (index))

static const char *spelling(const struct parser *parser, int index)
{
    return parser->tokens->text + TOKEN(index)->offset;
}

static bool is_callee(const struct parser *parser, int index)
{
    const char *callee = parser->call->callee;
    if (callee && cb_starts_with(callee, "operator new"))
        return IS(index, "new");
    return callee && IS_NAME(index) && IS(index, callee);
}

static bool callee_is(const struct parser *parser, const char *name)
{
    return parser->call->callee && strcmp(parser->call->callee, name) == 0;
}

static bool mentions_alloc(const struct parser *parser, int index)
{
    for (size_t i = 0; IS_NAME(index) && i + 5 <= TOKEN(index)->length; i++) {
        if (strncasecmp(spelling(parser, index) + i, "alloc", 5) == 0)
            return true;
    }
    return false;
}

static bool is_growth_word(const struct parser *parser, int index)
{
    return IS_NAME(index) && cb_is_growth_word(spelling(parser, index), TOKEN(index)->length);
}

static bool name_range(const struct parser *parser, int first, int last, struct cb_short_text *name)
{
    if (first > last || !(IS_NAME(first) || IS(first, "( ::")))
        return false;
    if (IS(first, "(") && TOKEN(first)->partner == last)
        first++, last--;
    cb_spell_expression(parser->tokens, first, last, name);
    return name->length;
}

/* Whether the token can be the end of the type in a declaration. */
static bool ends_type(const struct parser *parser, int index)
{
    while (IS(index, "* & &&"))
        index--;
    return IS_NAME(cb_skip_template_left(parser->tokens, index));
}

/* Names what the `=` at @p equals assigns to. Returns whether that is a declaration. */
static bool name_left_side(const struct parser *parser, int equals, struct cb_short_text *name)
{
    for (int i = equals - 1; i > equals - LONGEST_WALK && !IS(i, "; { } ( ="); i = LEFT(i)) {
        if (IS(i, "let") && IS_NAME(i + 1)) {
            i += IS(i + 1, "mut") ? 2 : 1;
            return name_range(parser, i, i, name);
        }
    }
    int last = equals - 1, first = cb_expression_start(parser->tokens, last);
    /* `double (*grid)[N]` and `int *(a)` read like calls. */
    for (int i = first; i <= last; i = RIGHT(i)) {
        int closer = TOKEN(i)->partner;
        if (IS(i, "(") && closer > i && ends_type(parser, i - 1) && IS_NAME(closer - 1) &&
            (IS(i + 1, "*") || i == first) && !IS(closer + 1, "-> ."))
            return name_range(parser, closer - 1, closer - 1, name);
    }
    int before = first - 1;
    while (IS(before, "*"))
        before--;
    bool declared = ends_type(parser, first - 1) || (IS(before, ",") && before < first - 1);
    if (declared) {
        while (IS(last, "]") && LEFT(last) >= first)
            last = LEFT(last);
    } else if (before < first - 1) {
        cb_short_text_append(name, "*");
    }
    if (!name_range(parser, first, last, name))
        *name = (struct cb_short_text){0};
    return declared;
}

static void assign_to(const struct parser *parser, int equals)
{
    struct cb_target *target = parser->target;
    *target = (struct cb_target){
        .single = target->single, .part = target->part, .request = target->request};
    target->declared = name_left_side(parser, equals, &target->name);
}

/* The first token of an argument, counted from 1, or -1. */
static int find_argument(const struct parser *parser, int opener, unsigned number)
{
    for (int i = opener + 1; i < TOKEN(opener)->partner; i = RIGHT(i)) {
        if (number == 1)
            return i;
        number -= IS(i, ",");
    }
    return -1;
}

static bool name_argument(const struct parser *parser, int first, bool needs_address)
{
    if (first < 0)
        return false;
    first = cb_skip_casts(parser->tokens, first);
    bool is_address = IS(first, "&");
    first += is_address + (is_address && IS(first + 1, "mut"));
    int last = cb_expression_end(parser->tokens, first);
    if ((needs_address && !is_address) || !IS(last + 1, ", )") ||
        IS(first, "char short int long float double unsigned size_t") ||
        !name_range(parser, first, last, &parser->target->name))
        return false;
    parser->target->passed = !is_address;
    return true;
}

/* The first token of the call's one argument that is an address, as `&table` is, or -1. */
static int find_only_address(const struct parser *parser, int opener)
{
    int found = -1;
    for (int i = opener + 1; i < TOKEN(opener)->partner; i = RIGHT(i)) {
        if (!IS(i - 1, "( ,") || !IS(cb_skip_casts(parser->tokens, i), "&"))
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

/* The first token of the argument that gets the block, or -1. */
static int find_out_argument(const struct parser *parser, int opener)
{
    return parser->call->has_tail_call ? find_only_address(parser, opener)
                                       : find_argument(parser, opener, parser->call->out_argument);
}

/* The opening bracket of the call in an expression: the callee's, or else the last. */
static int find_call(const struct parser *parser, int first, int last)
{
    int found = -1;
    for (int i = first + 1; i <= last; i = RIGHT(i)) {
        int name = cb_skip_template_left(parser->tokens, i - 1);
        if (!IS(i, "( {") || !IS_NAME(name))
            continue;
        found = i;
        if (is_callee(parser, name))
            break;
    }
    return found;
}

static bool is_member_initializer(const struct parser *parser, int first)
{
    int i = first - 1;
    for (int steps = 0; IS(i, ",") && IS(i - 1, ") }") && steps < LONGEST_WALK; steps++)
        i = cb_expression_start(parser->tokens, i - 1) - 1;
    int after = cb_expression_end(parser->tokens, first) + 1;
    return IS(i, ":") && IS(i - 1, ") noexcept") && IS(after, ", {") &&
           !IS(TOKEN(first)->parent, "( [");
}

/* Whether the expression is `name(...)` in `T name(...)` or in `T other(...), name(...)`. */
static bool is_declarator(const struct parser *parser, int first)
{
    for (int steps = 0; IS(first - 1, ",") && steps < LONGEST_WALK; steps++) {
        if (IS(TOKEN(first)->parent, "( ["))
            return false;
        first = cb_expression_start(parser->tokens, first - 2);
    }
    return !IS(first - 1, "* & && struct class union") && ends_type(parser, first - 1);
}

/* The `new` whose type starts at @p first, or -1. */
static int find_new(const struct parser *parser, int first)
{
    for (int i = first, steps = 0; steps < DEEPEST_NESTING; steps++) {
        i = cb_skip_template_left(parser->tokens, i);
        if (IS(i, "new"))
            return i;
        if (i != first && !IS_NAME(i) && !IS(i, "* :: )"))
            break;
        i = LEFT(i);
    }
    return -1;
}

/* Names the container that a method is called on. `v.back()` and the like are parts of `v`. */
static bool name_receiver(const struct parser *parser, int first, int last,
                          struct cb_short_text *name, struct cb_container_part *part)
{
    for (int end = last; IS(last, ")") && IS(LEFT(last) - 1, ". ->") && LEFT(last) - 2 >= first;
         last = LEFT(last) - 2) {
        int method = LEFT(last);
        if (IS(method, "at back front get_mut last_mut first_mut") ||
            (IS(method, "entry") && last != end))
            part->depth++;
        else if (!IS(method, "entry or_default or_insert or_insert_with unwrap as_mut borrow_mut "
                             "lock"))
            break;
    }
    return name_range(parser, first, last, name);
}

static bool target_receiver(const struct parser *parser, int first, int last)
{
    struct cb_target *target = parser->target;
    if (first == last && IS(first, "this self"))
        return target->on_self = true;
    return target->is_receiver = name_receiver(parser, first, last, &target->name, &target->part);
}

/* Where a container puts the argument that starts at @p first, given to its method @p method. */
static struct cb_container_part part_for_argument(const struct parser *parser, int method,
                                                  int first)
{
    int opener = TOKEN(first)->parent;
    bool leads = find_argument(parser, opener, 2) > first;
    if (IS(method, "entry") || (leads && IS(method, "insert emplace try_emplace insert_or_assign")))
        return (struct cb_container_part){.is_key = true};
    return (struct cb_container_part){
        .depth = IS(method, "push push_back push_front emplace emplace_back emplace_front insert "
                            "emplace_hint try_emplace insert_or_assign or_insert resize")};
}

/* Whether the call that @p opener opens, in the expression at @p first, constructs a variable. */
static bool name_constructed(const struct parser *parser, int first, int opener)
{
    bool is_member = is_member_initializer(parser, first);
    if (!is_member && !is_declarator(parser, first))
        return false;
    parser->target->declared = IS_NAME(first) && !is_member;
    return name_range(parser, first, opener >= 0 ? opener - 1 : first, &parser->target->name);
}

static bool is_growing_call(const struct parser *parser, int function)
{
    return IS(function - 1, ". ->") && is_growth_word(parser, function) &&
           !mentions_alloc(parser, function);
}

/* Whether the allocating call names the block's owner: its object, declarator or argument. */
static bool name_within(const struct parser *parser, int first, int last)
{
    const struct cb_call *call = parser->call;
    int opener = find_call(parser, first, last);
    int function = cb_skip_template_left(parser->tokens, opener - 1);
    if (callee_is(parser, "operator[]")) {
        for (int i = first; i <= last; i = RIGHT(i)) {
            if (IS(i, "["))
                return target_receiver(parser, first, i - 1);
        }
    }
    if (IS(function, "posix_memalign getline getdelim asprintf vasprintf"))
        return name_argument(parser, opener + 1, false);
    if (opener < 0)
        return name_constructed(parser, first, opener);
    if (call->out_argument &&
        (is_callee(parser, function) || !cb_token_is_macro(parser->tokens, function)))
        return name_argument(parser, find_out_argument(parser, opener), false);
    if (call->route == CB_ROUTE_RECEIVER && !cb_starts_with(call->callee ?: "", "operator")) {
        if (IS(function - 1, ". ->"))
            return target_receiver(parser, first, function - 2);
        return parser->target->on_self = is_callee(parser, function);
    }
    if (call->route != CB_ROUTE_RESULT && is_growing_call(parser, function))
        return target_receiver(parser, first, function - 2);
    return name_constructed(parser, first, opener);
}

/* Guesses the name for a call whose value is neither assigned nor returned. */
static void guess_within(const struct parser *parser, int first, int last)
{
    int opener = find_call(parser, first, last);
    int function = cb_skip_template_left(parser->tokens, opener - 1);
    parser->target->guessed = true;
    if (opener < 0 || parser->call->has_tail_call)
        return;
    /* If the value is dropped, only the method's object can have kept the block. */
    if (IS(function - 1, ". ->") && IS(first - 1, "; { } ) else") && IS(last + 1, ";") &&
        !parser->call->out_argument && target_receiver(parser, first, function - 2))
        return;
    bool is_macro = cb_token_is_macro(parser->tokens, function);
    if (!is_macro && parser->call->route != CB_ROUTE_UNKNOWN)
        return;
    unsigned arguments = is_macro || mentions_alloc(parser, function) ? 2 : 1;
    for (unsigned number = 1; number <= arguments; number++) {
        int argument = find_argument(parser, opener, number);
        if (name_argument(parser, argument, !is_macro))
            return;
    }
}

static bool opens_initializer(const struct parser *parser, int brace)
{
    int before = cb_skip_template_left(parser->tokens, brace - 1);
    if (IS(before, "= , ( return ]"))
        return true;
    if (IS(before, ")"))
        return IS(LEFT(before), "= return");
    return IS_NAME(before) && !IS(before, "const override unsafe loop") &&
           !IS(TOKEN(brace)->partner - 1, ";");
}

/* Whether the call opened at @p opener hands on a pointer that it is given. */
static bool passes_through(const struct parser *parser, int first, int opener)
{
    int function = cb_skip_template_left(parser->tokens, opener - 1);
    return opener == first || IS(opener, "{") || function != opener - 1 ||
           cb_token_is_macro(parser->tokens, function) || find_new(parser, first) >= 0 ||
           mentions_alloc(parser, function) ||
           IS(function, "memset memcpy strcpy move unique_ptr shared_ptr make_pair Some Ok");
}

static bool name_outside(const struct parser *parser, int first, int value, unsigned depth);

/* For a value in the brackets that @p opener opens: a subscript, or Rust's `vec![...]`. */
static bool name_around_brackets(const struct parser *parser, int opener, unsigned depth)
{
    struct cb_target *target = parser->target;
    int outer = cb_expression_start(parser->tokens, opener);
    if (IS(opener - 1, "!")) {
        target->part.depth++;
        return name_outside(parser, outer, outer, depth + 1);
    }
    target->part.is_key = name_range(parser, outer, opener - 1, &target->name);
    return target->part.is_key;
}

/*
 * Finds what keeps the value of the expression that starts at @p first. The block's own expression
 * starts at @p value, which may be further in, as in `{key, other}`.
 */
static bool name_outside(const struct parser *parser, int first, int value, unsigned depth)
{
    struct cb_target *target = parser->target;
    int i = first - 1;
    while (i >= 0 && i > first - LONGEST_WALK && !IS(i, "= += return co_return ; , ( [ { }") &&
           !(IS(i, ":") && IS_NAME(i - 1) && IS(i - 2, "{ ,")) &&
           !(IS(i, "| ||") && parser->call->in_closure))
        i = LEFT(cb_skip_template_left(parser->tokens, i));
    if (IS(i, ":")) {
        int type = TOKEN(i)->parent - 1;
        if (!IS(type, "Self"))
            name_range(parser, type, type, &target->field_of);
        return name_range(parser, i - 1, i - 1, &target->name);
    }
    if (IS(i, "= +=")) {
        assign_to(parser, i);
        return true;
    }
    if (IS(i, "return co_return | ||"))
        return target->returned = true;

    int opener = TOKEN(first)->parent;
    if (!IS(i, ", ( [ {") || opener < 0 || depth == DEEPEST_NESTING ||
        IS(opener - 1, "if while for switch"))
        return false;
    if (IS(opener, "["))
        return name_around_brackets(parser, opener, depth);
    if (IS(opener, "{") && !opens_initializer(parser, opener))
        return false;
    int outer = cb_expression_start(parser->tokens, opener);
    int function = cb_skip_template_left(parser->tokens, opener - 1);
    if (outer != opener && find_new(parser, outer) < 0) {
        if (is_growing_call(parser, function)) {
            struct cb_container_part inner =
                cb_part_within(part_for_argument(parser, function, value), target->part);
            target->part = (struct cb_container_part){0};
            bool named = target_receiver(parser, outer, function - 2);
            target->part = cb_part_within(target->part, inner);
            return named;
        }
        if (name_constructed(parser, outer, opener))
            return true;
    }
    bool makes_pair = outer == opener || IS(function, "make_pair");
    return passes_through(parser, outer, opener) &&
           name_outside(parser, outer, makes_pair ? value : outer, depth + 1);
}

/* Whether the size is `sizeof` of something, with no factor other than calloc's 1. */
static bool allocates_one(const struct parser *parser, int opener)
{
    int size = IS(opener + 1, "1") && IS(opener + 2, ",") ? opener + 3 : opener + 1;
    if (!IS(size, "sizeof"))
        return false;
    int last = cb_expression_end(parser->tokens, size + 1 + IS(size + 1, "*"));
    return last + 1 == TOKEN(opener)->partner;
}

static void parse_at(const struct parser *parser, int anchor)
{
    if (IS(anchor, "= +=")) {
        assign_to(parser, anchor);
        return;
    }
    if (IS(anchor, "return") || (IS(anchor, "(") && !ends_type(parser, anchor - 1)))
        anchor = cb_skip_casts(parser->tokens, anchor + IS(anchor, "return"));
    int first = cb_expression_start(parser->tokens, anchor);
    int keyword = find_new(parser, first);
    int last = cb_expression_end(parser->tokens, first + (keyword == first));
    if (keyword >= 0) {
        parser->target->single = !callee_is(parser, "operator new[]");
        for (int i = keyword; i <= last + 2; i = RIGHT(i))
            parser->target->single &= !IS(i, "[");
        parser->target->request = cb_read_new(parser->tokens, keyword);
        name_outside(parser, keyword, keyword, 0);
        return;
    }
    int opener = find_call(parser, first, last);
    parser->target->single = opener >= 0 && allocates_one(parser, opener);
    parser->target->request = cb_read_size(parser->tokens, opener);
    if (name_within(parser, first, last))
        return;
    if (opener < 0 && IS(last + 1, "= +="))
        assign_to(parser, last + 1);
    else if (parser->call->out_argument || !name_outside(parser, first, first, 0))
        guess_within(parser, first, last);
    /* In Rust, the last expression of a block is its value. */
    if (!parser->target->name.length && !parser->target->on_self && IS(last + 1, "}") &&
        IS(first - 1, "; { }"))
        parser->target->returned = true;
}

/* The brace that opens the body of the function around @p index, or -1. */
static int find_body(const struct parser *parser, int index)
{
    int body = -1;
    unsigned start = parser->call->function_line;
    for (int i = TOKEN(index)->parent; start && i >= 0 && TOKEN(i)->line >= start;
         i = TOKEN(i)->parent) {
        if (IS(i, "{"))
            body = i;
    }
    return body;
}

/* Whether the argument at @p first is itself stored, and is not a source of the new elements. */
static bool is_element(const struct parser *parser, int method, int first)
{
    unsigned last = 1 + IS(method, "insert emplace try_emplace insert_or_assign");
    return find_argument(parser, method + 1, last + 1) < 0 &&
           (first == find_argument(parser, method + 1, last) ||
            find_argument(parser, method + 1, 2) < 0);
}

/* Notes the container, if the name at @p index is an argument, as in `v.push_back(name)`. */
static void follow_into_container(const struct parser *parser, int index)
{
    struct cb_target *target = parser->target;
    bool moved = IS(index - 1, "(") && IS(index - 2, "move");
    int first = moved ? cb_expression_start(parser->tokens, index - 2) : index;
    int method = TOKEN(first)->parent - 1;
    if (target->put_in.length || !IS(first - 1, "( ,") || !IS(index + 1, ") ,") ||
        !is_growing_call(parser, method))
        return;
    struct cb_container_part inner = part_for_argument(parser, method, first), outer = {0};
    if (cb_is_inner_part(inner) &&
        name_receiver(parser, cb_expression_start(parser->tokens, method), method - 2,
                      &target->put_in, &outer)) {
        target->put_at = cb_part_within(outer, inner);
        target->moved = moved;
        target->is_element = is_element(parser, method, first);
    }
}

/* Notes where the object goes, if the name at @p index is an argument, as in `x = new T(name)`. */
static void follow_into_object(const struct parser *parser, int index)
{
    int opener = TOKEN(index)->parent;
    if (IS(opener - 1, ">") &&
        IS(cb_skip_template_left(parser->tokens, opener - 1), "static_cast reinterpret_cast"))
        opener = TOKEN(opener)->parent;
    int keyword = IS(opener, "(") ? find_new(parser, opener - 1) : -1;
    if (keyword < 0 || keyword == opener - 1 || !IS(keyword - 1, "=") || !IS(index + 1, ") ,") ||
        parser->target->put_in.length)
        return;
    name_left_side(parser, keyword - 1, &parser->target->put_in);
    if (parser->target->put_in.length)
        parser->target->wrapped_in = cb_read_new(parser->tokens, keyword).type;
}

/* The first copy counts. If a later one goes to another element of that array, it is `a[]`. */
static void note_copy(const struct parser *parser, int equals)
{
    struct cb_short_text *first = &parser->target->copied_to, later = {0};
    name_left_side(parser, equals, first->length ? &later : first);
    size_t array = strcspn(first->chars, "[") + 1;
    if (array < first->length && strchr(first->chars, ']') == first->chars + first->length - 1 &&
        strncmp(first->chars, later.chars, array) == 0 && strcmp(first->chars, later.chars) != 0) {
        first->length = array;
        cb_short_text_append(first, "]");
    }
}

/* Looks through the rest of the function for what becomes of the name, such as `return name;`. */
static void follow_name(const struct parser *parser, int from, int end)
{
    struct cb_target *target = parser->target;
    for (int i = from; i < CB_MIN(end, from + LONGEST_LOOKAHEAD); i++) {
        if (IS(i, target->name.chars)) {
            target->returned |= IS(i + 1, "}") && i + 1 == end;
            follow_into_container(parser, i);
            follow_into_object(parser, i);
        }
        if (!IS(i, "return ="))
            continue;
        int value = cb_skip_casts(parser->tokens, i + 1);
        if (IS(i, "return") && IS(value, target->advanced_to.chars) && IS(value + 1, "; )"))
            target->returned = target->request.padded = true;
        if (!IS(value, target->name.chars))
            continue;
        target->request.padded |= IS(i, "return") && IS(value + 1, "+");
        if (IS(i, "return"))
            target->returned |= IS(value + 1, "; ) + ?");
        else if (IS(value + 1, "; )"))
            note_copy(parser, i);
        else if (IS(value + 1, "+") && !target->advanced_to.length)
            name_left_side(parser, i, &target->advanced_to);
    }
}

/* Looks for the name's declaration, from the function's heading at @p first up to @p end. */
static void find_declaration(const struct parser *parser, int first, int body, int end)
{
    struct cb_target *target = parser->target;
    const char *name = target->name.chars + (target->name.chars[0] == '*');
    target->is_local = target->declared;
    for (int i = CB_MAX(first, end - LONGEST_LOOKAHEAD); i < end; i++) {
        if (!IS(i, name) || !IS(i + 1, "; , = )") || !ends_type(parser, i - 1))
            continue;
        target->is_local = true;
        for (unsigned number = 1; i < body && number < CB_MOST_TARGETS; number++) {
            int argument = find_argument(parser, TOKEN(i)->parent, number);
            if (argument < 0 || argument > i)
                break;
            target->parameter_number = number;
        }
        return;
    }
}

/* Adds the last member or variable of a path, such as `next` of `pool->next[i]`, to a list. */
static void add_last_word(struct cb_short_text *words, const char *path, size_t length)
{
    const char *end = memchr(path, '[', length) ?: path + length, *word = end;
    while (word > path && !strchr(">.*:", word[-1]))
        word--;
    if (word < end && !cb_find_word(word, end - word, words->chars, strncmp)) {
        cb_short_text_append_bytes(words, word, end - word);
        cb_short_text_append(words, " ");
    }
}

/* Whether the statement uses one of the words after @p from, other than to test it. */
static bool uses_word(const struct parser *parser, int from, const char *words)
{
    for (int i = from + 1; i < from + LONGEST_WALK && !IS(i, "; {"); i++) {
        if (IS(i, words) && !IS(i + 1, "? == != && || < > <= >="))
            return true;
    }
    return false;
}

/* Whether the function returns what it reads from the block's holder, through any assignments. */
static bool returns_part(const struct parser *parser, int body, int end)
{
    const struct cb_target *target = parser->target;
    struct cb_short_text words = {0};
    add_last_word(&words, target->name.chars, target->name.length);
    add_last_word(&words, target->put_in.chars, target->put_in.length);
    /* A pool often hands out its piece above the statement that makes it grow. */
    for (int pass = 0; pass < 2; pass++) {
        for (int i = body; i < CB_MIN(end, body + LONGEST_LOOKAHEAD); i++) {
            if (!IS(i, "return =") || !uses_word(parser, i, words.chars))
                continue;
            if (IS(i, "return"))
                return true;
            struct cb_short_text left = {0};
            name_left_side(parser, i, &left);
            add_last_word(&words, left.chars, left.length);
        }
    }
    return false;
}

static bool allocates(const struct parser *parser, int index)
{
    return IS(index, "new") || (mentions_alloc(parser, index) && IS(index + 1, "( <"));
}

static void add_target(struct parser *parser, int anchor, struct cb_source_statement *statement)
{
    if (statement->count == CB_MOST_TARGETS)
        return;
    struct cb_target *target = parser->target = &statement->targets[statement->count++];
    *target = (struct cb_target){0};
    parse_at(parser, anchor);
    int body = find_body(parser, anchor), end = TOKEN(body)->partner;
    statement->in_heading =
        (parser->call->function_line && body < 0) ||
        is_member_initializer(parser, cb_expression_start(parser->tokens, anchor));
    if (end < 0)
        return;
    int heading = cb_first_token_from(parser->tokens, parser->call->function_line);
    statement->function_lines = TOKEN(end)->line - parser->call->function_line + 1;
    statement->function_allocations = 0;
    for (int i = heading; end - heading < LONGEST_LOOKAHEAD && i < end; i++)
        statement->function_allocations +=
            allocates(parser, i) && (i > body || IS(TOKEN(i)->parent, "("));
    if (target->name.length && !strpbrk(target->name.chars, ".-[( ")) {
        find_declaration(parser, heading, body, anchor);
        if (target->name.chars[0] != '*')
            follow_name(parser, anchor, end);
    }
    target->returns_part = target->returned || returns_part(parser, body, end);
}

static bool looks_like_allocation(const struct parser *parser, int index)
{
    return allocates(parser, index) || (is_growth_word(parser, index) && IS(index + 1, "( <"));
}

static bool looks_like_call(const struct parser *parser, int index)
{
    return IS_NAME(index) && IS(index + 1, "(") && !IS(TOKEN(index)->parent, "( [");
}

/* Adds a target for each token of the range that passes the test. Returns whether any did. */
static bool add_targets(struct parser *parser, int first, int last,
                        bool (*test)(const struct parser *, int),
                        struct cb_source_statement *statement)
{
    for (int i = first; i <= last; i++) {
        if (test(parser, i))
            add_target(parser, i, statement);
    }
    return statement->count;
}

static bool is_initializer_name(const struct parser *parser, int index)
{
    return IS_NAME(index) && is_member_initializer(parser, index);
}

static void parse_at_column(struct parser *parser, int anchor,
                            struct cb_source_statement *statement)
{
    int first = cb_expression_start(parser->tokens, anchor);
    int last = cb_expression_end(parser->tokens, first);
    /* Every call inside a macro's arguments is placed at the macro. */
    if (anchor == first && IS(anchor + 1, "(") && !is_callee(parser, anchor) &&
        add_targets(parser, anchor + 2, TOKEN(anchor + 1)->partner, is_callee, statement))
        return;
    /* GCC places the construction of every member at the end of the last initializer. */
    if (anchor == last && IS(last + 1, "{") && is_member_initializer(parser, first)) {
        while (IS(first - 1, ","))
            first = cb_expression_start(parser->tokens, first - 2);
        if (!add_targets(parser, first, last, is_callee, statement))
            add_targets(parser, first, last, is_initializer_name, statement);
        return;
    }
    add_target(parser, anchor, statement);
}

void cb_parse_c_statement(const struct cb_tokens *tokens, const struct cb_call *call,
                          struct cb_source_statement *ret)
{
    struct parser *parser = &(struct parser){.tokens = tokens, .call = call};
    ret->count = ret->function_lines = ret->function_allocations = 0;
    ret->in_heading = false;
    int first = cb_first_token_from(tokens, call->line), last = first - 1, anchor = -1;
    while (TOKEN(last + 1)->kind && TOKEN(last + 1)->line == call->line) {
        if (TOKEN(++last)->column == call->column)
            anchor = last;
    }
    /* Some compilers count a byte order mark in the columns of the first line. */
    if (last < first || (call->column && anchor < 0 && call->line > 1))
        return;
    if (anchor >= 0)
        parse_at_column(parser, anchor, ret);
    else if (!add_targets(parser, first, last, is_callee, ret) &&
             !add_targets(parser, first, last, looks_like_allocation, ret) &&
             !add_targets(parser, first, last, looks_like_call, ret))
        add_target(parser, first, ret);
}
