/* SPDX-License-Identifier: MIT */
/* Allocations in C. harness.py explains the marks in the comments. */
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define NEW_ARRAY(type, count) ((type *)malloc((count) * sizeof(type)))
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

struct matrix {
    long rows;
    double *data;
};

struct node {
    struct node *next;
    char payload[30000];
};

volatile size_t size = 30000;
double *table;
struct {
    long count;
    int *index_grid;
} state;
static char text[30000];

APART void *obtain(size_t bytes)
{
    void *block = malloc(bytes);
    if (!block)
        abort();
    return block;
}

static inline __attribute__((always_inline)) double *doubles(size_t count)
{
    return calloc(count, sizeof(double));
}

APART int provide(size_t bytes, float **out)
{
    *out = malloc(bytes);
    return *out ? 0 : -1;
}

APART struct node *new_node(struct node *next)
{
    struct node *n = malloc(sizeof *n); /* ==> n (struct node) */
    n->next = next;
    return n;
}

APART void fill(struct matrix *m)
{
    m->data = malloc(size); /* ==> m->data */
}

APART void grow(struct matrix *m)
{
    void *tmp = realloc(m->data, 2 * size); /* ==> m->data */
    if (!tmp)
        abort();
    m->data = tmp;
}

APART void globals(void)
{
    table = malloc(size);                   /* ===> table */
    state.index_grid = (int *)malloc(size); /* ==> state.index_grid */
    KEEP(&table);
    KEEP(&state);
}

APART void locals(void)
{
    char *checked, *left, *right, *inside;
    long *weights = obtain(size); /* ==> weights */
    KEEP(weights);
    double *inlined = doubles(size); /* ==> inlined */
    KEEP(inlined);
    int *by_macro = NEW_ARRAY(int, size); /* ==> by_macro */
    KEEP(by_macro);
    if ((checked = malloc(size)) == NULL) /* ==> checked */
        abort();
    left = malloc(size), right = malloc(size + 1); /* ==> left | right */
    REQUIRE(inside = malloc(size));                /* ==> inside */
    KEEP(checked);
    KEEP(left);
    KEEP(right);
    KEEP(inside);
    KEEP(weights);
    KEEP(inlined);
    KEEP(by_macro);
}

APART void through_arguments(void)
{
    void *aligned;
    float *samples;
    if (posix_memalign(&aligned, 64, size)) /* => aligned */
        abort();
    KEEP(aligned);
    int status = provide(size, &samples); /* => samples */
    KEEP(status);
    KEEP(samples);
}

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(int));
}

APART void in_the_library(void)
{
    memset(text, 'x', sizeof(text) - 1);
    char *copy = strdup(text);                           /* ==> copy */
    qsort(copy, sizeof(text) / 4, sizeof(int), compare); /* ===> qsort scratch */
    KEEP(copy);
}

int main(void)
{
    struct matrix m;
    globals();
    locals();
    through_arguments();
    fill(&m);
    grow(&m);
    KEEP(m.data);
    KEEP(new_node(new_node(NULL)));
    in_the_library();
    return 0;
}
