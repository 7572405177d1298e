/* SPDX-License-Identifier: MIT */
/*
 * The loader takes $ORIGIN and the search path from whoever called it, so dlopen and dlmopen are
 * reached by a jump. The collector hears of libraries from the kernel or the tracer.
 */
#include <dlfcn.h>

#include "collect/preload/channel.h"
#include "collect/preload/unwind.h"

/** @p bypasses: the library will find the C library's allocator before the hooks. */
static void before_loading(bool bypasses, uintptr_t return_address)
{
    if (!cb_enter(bypasses ? return_address : 0))
        return;
    if (bypasses && cb_channel_open()) {
        cb_channel_send(CB_EVENT_SETUP, CB_SETUP_BYPASSED, cb_stamp(), NULL, 0);
        cb_channel_close();
    }
    cb_leave();
}

__attribute__((used)) static void *choose_dlopen(const char *file, int flags, uintptr_t unused,
                                                 uintptr_t return_address)
{
    (void)unused;
    before_loading(file && flags & RTLD_DEEPBIND, return_address);
    return cb_real.dlopen;
}

__attribute__((used)) static void *choose_dlmopen(Lmid_t space, const char *file, int flags,
                                                  uintptr_t return_address)
{
    before_loading(file && (space != LM_ID_BASE || flags & RTLD_DEEPBIND), return_address);
    return cb_real.dlmopen;
}

CB_ASSEMBLY_FUNCTION(dlopen, CB_JUMP_THROUGH_CODE(choose_dlopen));
CB_ASSEMBLY_FUNCTION(dlmopen, CB_JUMP_THROUGH_CODE(choose_dlmopen));

CB_EXPORT int dlclose(void *handle)
{
    if (cb_enter(0))
        cb_leave();
    int status = cb_real.dlclose(handle);
    __atomic_fetch_add(&cb_unload_count, 1, __ATOMIC_RELAXED);
    return status;
}
