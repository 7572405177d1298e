/* SPDX-License-Identifier: MIT */
/* Pools and wrappers in C. namer.py explains the marks in the comments. */
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

struct region {
    char *next, *end;
};

struct dict_entry {
    char payload[30000];
};

volatile size_t size = 30000;

APART void *take(struct region *region, size_t bytes)
{
    if ((size_t)(region->end - region->next) < bytes) {
        region->next = malloc(size);
        region->end = region->next + size;
    }
    region->next += bytes;
    return region->next - bytes;
}

typedef char *text;

APART text counted_string(size_t length)
{
    void *head = malloc(sizeof(length) + length);
    char *letters = (char *)head + sizeof(length);
    memcpy(head, &length, sizeof(length));
    return letters;
}

APART int open_file(int flags, char **out)
{
    *out = malloc(size);
    return flags;
}

char *tables[2];

APART void expand(void)
{
    char *new_table = malloc(size); /* => tables[] */
    if (!tables[0])
        tables[0] = new_table;
    else
        tables[1] = new_table;
}

int (*volatile opener)(int, char **) = open_file;

int main(void)
{
    struct region scratch = {0}; /* => scratch */
    long *first = take(&scratch, size);
    KEEP(first);
    int *second = take(&scratch, size);
    KEEP(second);
    char *title = counted_string(size); /* => title (text) */
    KEEP(title);
    struct dict_entry *entry = malloc(sizeof(*entry)); /* => entry (struct dict_entry) */
    KEEP(entry);
    expand();
    char *journal;
    int status = opener(0, &journal); /* => journal */
    KEEP(journal);
    return status;
}
