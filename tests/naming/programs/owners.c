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

struct image {
    char *red, *green, *mask;
};

APART char *load_colours(struct image *image, size_t pixels)
{
    image->red = malloc(pixels);   /* => image->red */
    image->green = malloc(pixels); /* => image->green */
    return image->red && image->green ? NULL : "out of memory";
}

APART const char *load_mask(struct image *image, size_t pixels)
{
    image->mask = malloc(pixels); /* => image->mask */
    return NULL;
}

APART void *take_either(struct region *region, size_t bytes)
{
    if (bytes > size)
        return malloc(bytes);
    if ((size_t)(region->end - region->next) < bytes) {
        region->next = malloc(size);
        region->end = region->next + size;
    }
    char *piece = region->next;
    region->next += bytes;
    return piece;
}

/* These two end in tail calls if optimised. */
APART void *take_even(struct region *region, size_t bytes)
{
    return take_either(region, bytes & ~1UL);
}

APART int open_path(char **out, const char *path)
{
    return open_file(path != NULL, out);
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
    struct image photo;
    KEEP(load_colours(&photo, size));
    KEEP(load_mask(&photo, size));
    struct region words = {0}, *lent = &words; /* => lent */
    char *word = take_even(lent, size);
    KEEP(word);
    char *ledger, *path = getenv("LEDGER");
    status += open_path(&ledger, path); /* => ledger */
    KEEP(ledger);
    return status;
}
