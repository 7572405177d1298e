/* SPDX-License-Identifier: MIT */
/** @file Holds records in each way that C has. Every element's `hot` is written, and no more. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PAGE 4096
#define COUNT 40
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define GUARD 0
#define NOINLINE __attribute__((noinline))

/* The marked byte has a page to itself, wherever the record starts. */
struct wide {
    char before[PAGE], mark, after[PAGE + 7];
};

struct record {
    char cold[PAGE];
    struct wide hot;
};

typedef struct {
    double id;
    struct record inner;
} outer_t;

struct node {
    struct node *next;
    struct wide hot;
};

struct table {
    int count;
    struct record *rows[2][2];
    void *opaque, *stated;
};

struct mixed {
    char tag;
    double weight;
    unsigned low : 3, high : 7;
    union {
        int whole;
        float real;
    };
    union {
        short half;
        long full;
    } either;
    struct {
        float x, y;
    } position;
    int (*compare)(int);
    short grid[2][3];
};

struct message {
    int length;
    char kind;
    double samples[];
};

struct old_message {
    long length;
    char text[1];
};

struct header {
    size_t size, check;
};

struct record global_grid[COUNT / 4][4];
struct record *global_pointer;
extern struct record *defined_elsewhere;
static volatile size_t count = COUNT;

static NOINLINE void touch(struct record *records)
{
    for (size_t i = 0; i < COUNT; i++)
        records[i].hot.mark = 1;
    KEEP(records);
}

static NOINLINE void fill(void *block, size_t size)
{
    for (size_t i = 0; i < size; i += PAGE / 2)
        ((volatile char *)block)[i] = 1;
}

static NOINLINE void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

/* Its size is a sum, but it returns the block's start. */
static NOINLINE void *guarding_malloc(size_t size)
{
    void *block = malloc(size + GUARD);
    if (!block)
        abort();
    return block;
}

static NOINLINE void *counting_malloc(size_t size)
{
    struct header *header = malloc(size + sizeof(*header));
    header->size = size;
    return header + 1;
}

static NOINLINE void *aligning_malloc(size_t size)
{
    char *raw = malloc(size + 64);
    return raw + 64 - (uintptr_t)raw % 64;
}

static NOINLINE void make_records(struct record **out)
{
    *out = malloc(count * sizeof(**out));
    KEEP(out);
}

static NOINLINE struct node *push(struct node *list)
{
    struct node *link = malloc(sizeof(*link));
    link->next = list;
    link->hot.mark = 1;
    return link;
}

static NOINLINE void fill_table(struct table *table)
{
    table->rows[1][0] = calloc(count, sizeof(struct record));
    touch(table->rows[1][0]);
    table->stated = malloc(count * sizeof(struct record));
    touch(table->stated);
    size_t bytes = count * sizeof(struct record);
    table->opaque = malloc(bytes);
    touch(table->opaque);
}

static NOINLINE void make_arrays(void)
{
    size_t bytes = count * sizeof(struct record);
    struct record *plain = malloc(bytes);
    touch(plain);
    struct record *wrapped = (struct record *)xmalloc(bytes);
    touch(wrapped);
    struct record *guarded = guarding_malloc(bytes);
    touch(guarded);
    struct record *aligned;
    if (posix_memalign((void **)&aligned, PAGE, bytes))
        abort();
    touch(aligned);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    struct record *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    touch(mapped);
    struct record *grown = realloc(NULL, bytes / 2);
    KEEP(grown);
    grown = realloc(grown, bytes);
    touch(grown);
    struct record *given;
    make_records(&given);
    touch(given);
    global_pointer = malloc(bytes);
    touch(global_pointer);
    defined_elsewhere = malloc(bytes);
    touch(defined_elsewhere);
    outer_t *nested = malloc(count * sizeof(*nested));
    for (size_t i = 0; i < COUNT; i++)
        nested[i].inner.hot.mark = 1;
    KEEP(nested);
}

static NOINLINE void make_others(void)
{
    size_t bytes = count * PAGE;
    struct mixed *mixed = aligned_alloc(64, bytes);
    fill(mixed, bytes);
    double *scalars = malloc(bytes);
    fill(scalars, bytes);
    struct message *message = malloc(sizeof(*message) + bytes);
    fill(message, bytes);
    struct old_message *old = malloc(sizeof(*old) + bytes);
    fill(old, bytes);
    struct record *too_odd = malloc(bytes + 1);
    fill(too_odd, bytes);
    struct header *with_payload = malloc(sizeof(*with_payload) + bytes);
    fill(with_payload, bytes);
    struct mixed *behind_header = counting_malloc(bytes);
    fill(behind_header, bytes);
    struct mixed *shifted = aligning_malloc(bytes);
    fill(shifted, bytes);
    struct mixed *unaligned = malloc(bytes);
    fill(unaligned, bytes);
}

/* The first block fits the type, and only the second shows that it is no array of it. */
static NOINLINE void vary(void)
{
    for (size_t extra = 0; extra < count / COUNT * 2; extra++) {
        size_t bytes = 3 * sizeof(struct record) + extra;
        struct record *varying = malloc(bytes);
        fill(varying, bytes);
    }
}

int main(void)
{
    make_arrays();
    make_others();
    touch(global_grid[0]);
    vary();
    struct table table;
    fill_table(&table);
    struct node *list = NULL;
    for (size_t i = 0; i < COUNT; i++)
        list = push(list);
    KEEP(list);
    return 0;
}
