/* SPDX-License-Identifier: MIT */
/* Every form of new and delete. Each block has a number of faults of its own. */
#include <new>
#include <vector>

#include "tests/programs/workload.h"

namespace
{

constexpr size_t BLOCK_SIZE = 4 << 20;

struct Plain {
    char bytes[BLOCK_SIZE];
};

struct alignas(256) Aligned {
    char bytes[BLOCK_SIZE];
};

/** Including those that a compiler calls only when a constructor throws. */
void deletes()
{
    constexpr size_t size = 512;
    constexpr std::align_val_t alignment{256};
    auto kept = [](void *block) {
        keep(block);
        return block;
    };
    operator delete(kept(operator new(size)));
    operator delete[](kept(operator new[](size)));
    operator delete(kept(operator new(size)), std::nothrow);
    operator delete[](kept(operator new[](size)), std::nothrow);
    operator delete(kept(operator new(size, alignment)), alignment);
    operator delete[](kept(operator new[](size, alignment)), alignment);
    operator delete(kept(operator new(size, alignment)), alignment, std::nothrow);
    operator delete[](kept(operator new[](size, alignment)), alignment, std::nothrow);
#ifdef __cpp_sized_deallocation
    operator delete(kept(operator new(size)), size);
    operator delete[](kept(operator new[](size)), size);
    operator delete(kept(operator new(size, alignment)), size, alignment);
    operator delete[](kept(operator new[](size, alignment)), size, alignment);
#endif
}

void forms()
{
    deletes();
    warm_heap(3 * BLOCK_SIZE);
    auto *single = new Plain;
    expect("single", fault_in(single, 10));
    delete single;
    auto *array = new char[BLOCK_SIZE];
    expect("array", fault_in(array, 15));
    delete[] array;
    auto *single_nothrow = new (std::nothrow) Plain;
    expect("single_nothrow", fault_in(single_nothrow, 20));
    delete single_nothrow;
    auto *array_nothrow = new (std::nothrow) char[BLOCK_SIZE];
    expect("array_nothrow", fault_in(array_nothrow, 25));
    delete[] array_nothrow;
    auto *single_aligned = new Aligned;
    CHECK(reinterpret_cast<uintptr_t>(single_aligned) % alignof(Aligned) == 0);
    expect("single_aligned", fault_in(single_aligned, 30));
    delete single_aligned;
    auto *array_aligned = new Aligned[1];
    expect("array_aligned", fault_in(array_aligned, 35));
    delete[] array_aligned;
    auto *single_both = new (std::nothrow) Aligned;
    expect("single_both", fault_in(single_both, 40));
    delete single_both;
    auto *array_both = new (std::nothrow) Aligned[1];
    expect("array_both", fault_in(array_both, 45));
    delete[] array_both;
    void *plain_malloc = malloc(BLOCK_SIZE);
    expect("plain_malloc", fault_in(plain_malloc, 50));
    free(plain_malloc);
}

int handler_calls;

void exhaustion()
{
    volatile size_t huge = SIZE_MAX / 4;
    CHECK(!operator new(huge, std::nothrow));
    std::set_new_handler([] {
        handler_calls++;
        std::set_new_handler(nullptr);
    });
    int caught = 0;
    try {
        keep(operator new(huge));
    } catch (const std::bad_alloc &) {
        caught++;
    }
    try {
        keep(operator new[](huge, std::align_val_t{64}));
    } catch (const std::bad_alloc &) {
        caught++;
    }
    CHECK(caught == 2 && handler_calls == 1);
    auto *afterwards = new char[room_for(100)];
    expect("afterwards", fault_in_new(afterwards, 100));
    delete[] afterwards;
}

/** Announces the peak size, and not faults. */
void growth()
{
    std::vector<long> history;
    for (long i = 0; i < 2 << 20; i++)
        history.push_back(i); // NOLINT(performance-inefficient-vector-operation)
    keep(history.data());
    expect("history", history.capacity() * sizeof(long) * 3 / 2);
}

} // namespace

int main(int, char **argv)
{
    static const scenario scenarios[] = {
        {"forms", forms}, {"exhaustion", exhaustion}, {"growth", growth}};
    return run_scenario(scenarios, COUNT(scenarios), argv);
}
