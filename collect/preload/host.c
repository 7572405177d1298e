/* SPDX-License-Identifier: MIT */
#include "collect/preload/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <stdalign.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/ring.h"

struct cb_real_functions cb_real;
struct cb_host_objects cb_host;
alignas(max_align_t) char cb_private_heap[1 << 17];

static size_t used;

size_t cb_private_used(void)
{
    return cb_load_relaxed(&used);
}

void *cb_private_alloc(size_t size)
{
    const size_t header = alignof(max_align_t);
    if (size < sizeof(cb_private_heap)) {
        size_t needed = header + cb_align_up(size, header);
        size_t offset = __atomic_fetch_add(&used, needed, __ATOMIC_RELAXED);
        if (offset + needed < sizeof(cb_private_heap)) {
            memcpy(cb_private_heap + offset, &size, sizeof(size));
            return cb_private_heap + offset + header;
        }
    }
    errno = ENOMEM;
    return NULL;
}

size_t cb_private_size(const void *block)
{
    size_t size;
    memcpy(&size, (const char *)block - alignof(max_align_t), sizeof(size));
    return size;
}

void *cb_map_private(size_t size)
{
    void *pages = (void *)syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
    return pages == MAP_FAILED ? NULL : pages;
}

#ifdef DLFO_EH_SEGMENT_TYPE

bool cb_find_loaded_object(uintptr_t address, struct cb_loaded_object *ret)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return false;
    ret->span = (struct cb_span){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end};
    ret->frame_index = found.dlfo_eh_frame;
    return true;
}

#else

struct object_search {
    uintptr_t address;
    struct cb_loaded_object *found;
};

static int check_object(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct object_search *search = argument;
    struct cb_loaded_object object = {.span = {UINTPTR_MAX, 0}};
    for (unsigned i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            object.frame_index = (const unsigned char *)start;
        if (segment->p_type != PT_LOAD)
            continue;
        object.span.start = CB_MIN(object.span.start, start);
        object.span.end = CB_MAX(object.span.end, start + segment->p_memsz);
    }
    if (search->address < object.span.start || search->address >= object.span.end)
        return 0;
    *search->found = object;
    return 1;
}

bool cb_find_loaded_object(uintptr_t address, struct cb_loaded_object *ret)
{
    struct object_search search = {address, ret};
    return dl_iterate_phdr(check_object, &search);
}

#endif

static struct cb_span span_around(uintptr_t address)
{
    struct cb_loaded_object object = {0};
    cb_find_loaded_object(address, &object);
    return object.span;
}

/** The offset of glibc's pending dlerror from pthread_self, or 0 if unknown. */
static intptr_t loader_error_offset;

static void find_loader_error(void)
{
    /* dlsym calls __tls_get_addr. A sanitizer has its own, which may not work yet. */
    if (!cb_span_has(cb_host.loader, (uintptr_t)dlsym(RTLD_DEFAULT, "__tls_get_addr")))
        return;
    void *slot = dlsym(RTLD_NEXT, "__libc_dlerror_result");
    if (slot)
        loader_error_offset = (intptr_t)slot - (intptr_t)pthread_self();
}

void *cb_swap_loader_error(void *error)
{
    if (!loader_error_offset)
        return NULL;
    void **slot = (void **)(pthread_self() + loader_error_offset), *pending = *slot;
    *slot = error;
    return pending;
}

void cb_host_resolve(void)
{
    static bool resolved;
    if (cb_load_acquire(&resolved))
        return;
    /* Threads that race here store the same values. */
#define RESOLVE(name) cb_real.name = dlsym(RTLD_NEXT, #name)
    RESOLVE(malloc);
    RESOLVE(free);
    RESOLVE(calloc);
    RESOLVE(realloc);
    RESOLVE(memalign);
    RESOLVE(aligned_alloc);
    RESOLVE(posix_memalign);
    RESOLVE(valloc);
    RESOLVE(pvalloc);
    RESOLVE(mmap);
    RESOLVE(munmap);
    RESOLVE(mremap);
    RESOLVE(shmat);
    RESOLVE(shmdt);
    RESOLVE(dlopen);
    RESOLVE(dlmopen);
    RESOLVE(dlclose);
    RESOLVE(pthread_create);
    cb_host.interposer = span_around((uintptr_t)cb_host_resolve);
    cb_host.loader = span_around(getauxval(AT_BASE));
    cb_host.libc = span_around((uintptr_t)gnu_get_libc_version());
    cb_host.allocator = span_around((uintptr_t)cb_real.malloc);
    void *usable_size = dlsym(RTLD_NEXT, "malloc_usable_size");
    if (cb_span_has(cb_host.allocator, (uintptr_t)usable_size))
        cb_real.malloc_usable_size = usable_size;
    find_loader_error();
    cb_store_release(&resolved, true);
}
