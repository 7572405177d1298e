/* SPDX-License-Identifier: MIT */
/* Two threads fill and search a tree each, with blocks of many sizes. */
#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

static void fill_and_search(size_t *total)
{
    std::map<unsigned, std::string> names;
    std::vector<unsigned> keys;
    for (unsigned i = 0; i < 70000; i++) {
        keys.push_back(i * 2654435761U);
        names[keys.back()].assign(20 + i % 200, 'x');
    }
    for (unsigned key : keys)
        *total += names[key].size();
}

int main()
{
    size_t first = 0, second = 0;
    std::thread other(fill_and_search, &first);
    fill_and_search(&second);
    other.join();
    std::printf("%zu %zu\n", first, second);
}
