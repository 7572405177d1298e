/* SPDX-License-Identifier: MIT */
/* Linked structures of each kind, for advice on pointer chasing. Usage: linked CASE */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <unordered_map>

/* NOLINTBEGIN(clang-analyzer-*): the nodes live until the program ends. */

namespace
{

constexpr long nodes = 20000, look_ups = 100000;

long key_of(long index)
{
    unsigned long mixed = (index % nodes + 1) * 0x9e3779b97f4a7c15UL;
    return static_cast<long>((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9UL >> 20);
}

long some_key()
{
    return key_of(lrand48());
}

struct Entry {
    long key, value;
    Entry *next;
};

/* With few buckets, each chain is a long list. */
__attribute__((noinline)) long chains(long bucket_count, long count)
{
    Entry **buckets = new Entry *[bucket_count]();
    for (long i = 0; i < nodes; i++) {
        Entry **bucket = &buckets[key_of(i) % bucket_count];
        *bucket = new Entry{key_of(i), i, *bucket};
    }
    long sum = 0;
    for (long i = 0; i < count; i++) {
        long key = some_key();
        const Entry *entry = buckets[key % bucket_count];
        while (entry && entry->key != key)
            entry = entry->next;
        sum += entry ? entry->value : 0;
    }
    return sum;
}

struct Word {
    Word *next;
    char text[24];
};

Word *words[nodes / 2];

__attribute__((noinline)) bool has_word(long key, const char *text)
{
    for (const Word *word = words[key % (nodes / 2)]; word; word = word->next) {
        if (std::strcmp(word->text, text) == 0)
            return true;
    }
    return false;
}

/* The misses are in strcmp, and the loop's own load then hits. */
long search_words()
{
    for (long i = 0; i < nodes; i++) {
        Word **bucket = &words[key_of(i) % (nodes / 2)];
        *bucket = new Word{*bucket, "present"};
    }
    long found = 0;
    for (long i = 0; i < look_ups; i++)
        found += has_word(some_key(), i ? "absent" : "present");
    return found;
}

struct Node {
    long key;
    Node *less, *more;
};

Node *grow_tree()
{
    Node *root = nullptr;
    for (long i = 0; i < nodes; i++) {
        Node **place = &root;
        while (*place)
            place = key_of(i) < (*place)->key ? &(*place)->less : &(*place)->more;
        *place = new Node{key_of(i), nullptr, nullptr};
    }
    return root;
}

__attribute__((noinline)) long search_tree(const Node *root)
{
    long found = 0;
    for (long i = 0; i < look_ups; i++) {
        long key = some_key();
        const Node *node = root;
        while (node && node->key != key)
            node = key < node->key ? node->less : node->more;
        found += node != nullptr;
    }
    return found;
}

template <typename Map> __attribute__((noinline)) long search()
{
    Map map;
    for (long i = 0; i < nodes; i++)
        map[key_of(i)] = i;
    long sum = 0;
    for (long i = 0; i < look_ups; i++)
        sum += map.find(some_key())->second;
    return sum;
}

} // namespace

/* NOLINTEND(clang-analyzer-*) */

int main(int argc, char **argv)
{
    std::string name = argc > 1 ? argv[1] : "";
    long result = name == "table"   ? chains(nodes / 2, look_ups)
                  : name == "lists" ? chains(nodes / 100, look_ups / 20)
                  : name == "words" ? search_words()
                  : name == "tree"  ? search_tree(grow_tree())
                  : name == "map"   ? search<std::map<long, long>>()
                                    : search<std::unordered_map<long, long>>();
    return std::printf("%ld\n", result) < 0;
}
