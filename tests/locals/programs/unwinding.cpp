// SPDX-License-Identifier: MIT
// A frame that an exception ends, and a thread_local in a namespace.
#include <alloca.h>

#include <array>

#include "tests/locals/programs/touch.h"

namespace pool
{
thread_local std::array<char, ROOM> cache;

NOINLINE void give_up()
{
    std::array<char, ROOM> table;
    touch(&table, 3);
    throw 1;
}
} // namespace pool

int main(int argc, char **)
{
    try {
        pool::give_up();
    } catch (int) {
        touch(&pool::cache, 4);
    }
    touch(alloca(argc * ROOM), 5);
    expect("table (in pool::give_up)", 3);
    expect("pool::cache", 4);
    expect("stack", 5);
}
