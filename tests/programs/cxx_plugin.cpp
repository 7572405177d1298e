/* SPDX-License-Identifier: MIT */
/* C++ that a C program loads. */
#include <new>
#include <pthread.h>

#include "tests/programs/workload.h"

namespace
{

bool destroyed;

struct Guard {
    ~Guard()
    {
        destroyed = true;
    }
};

void *leave_early(void *)
{
    Guard guard;
    auto *thread_data = new char[room_for(80)];
    expect("thread_data", fault_in_new(thread_data, 80));
    delete[] thread_data;
    pthread_exit(nullptr);
}

} // namespace

extern "C" void *plugin_run(size_t)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, nullptr, leave_early, nullptr) == 0);
    CHECK(pthread_join(thread, nullptr) == 0 && destroyed);
    volatile size_t huge = SIZE_MAX / 4;
    try {
        void *impossible = operator new(huge);
        keep(impossible);
        operator delete(impossible);
    } catch (const std::bad_alloc &) {
        return &destroyed;
    }
    return nullptr;
}
