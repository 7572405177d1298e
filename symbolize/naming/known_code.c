/* SPDX-License-Identifier: MIT */
#include "symbolize/naming/known_code.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/words.h"
#include "symbolize/elf/demangle.h"
#include "symbolize/source/statement.h"

static bool has_any_prefix(const char *text, const char *prefixes)
{
    for (const char *next = prefixes; *next;) {
        size_t length = strcspn(next, " ");
        if (strncmp(text, next, length) == 0)
            return true;
        next += length + (next[length] != '\0');
    }
    return false;
}

bool cb_is_allocator_library(const char *path)
{
    return has_any_prefix(cb_base_name(path), "libjemalloc libtcmalloc libmimalloc libtbbmalloc");
}

bool cb_is_tracer_file(const char *path)
{
    return has_any_prefix(cb_base_name(path), "vgpreload_ cacheblame-amd64-linux");
}

bool cb_is_runtime_library(const char *path)
{
    return cb_is_allocator_library(path) || cb_is_tracer_file(path) ||
           has_any_prefix(cb_base_name(path),
                          "libc.so libc-2. libm.so libm-2. libmvec. ld-linux ld-2. ld-musl ld.so "
                          "libpthread libdl. librt. libresolv. libnss_ libstdc++. libc++. "
                          "libc++abi. libgcc_s. libgfortran libquadmath libgomp libomp. libiomp5. "
                          "libatomic. libunwind libstd- libcacheblame.");
}

bool cb_is_system_source(const char *path)
{
    return has_any_prefix(path, "/usr/include/ /usr/local/include/ /usr/lib/ /usr/lib64/ /rustc/ "
                                "/rust/deps/") ||
           strstr(path, "/include/c++/") || strstr(path, "/lib/gcc/") ||
           strstr(path, "/lib/clang/") || strstr(path, "/sysroot/usr/include/") ||
           strstr(path, "/rustlib/src/");
}

bool cb_is_runtime_function(const char *function)
{
    /* Rust writes a trait's method as <Type as Trait>::method. */
    if (*function == '<')
        return has_any_prefix(function + 1, "std:: core:: alloc:: hashbrown::") ||
               strstr(function, " as alloc::");
    return cb_is_word_in(function, "_start") ||
           has_any_prefix(function,
                          "std:: __gnu_cxx:: __cxxabiv1:: __cxa_ core::ops:: core::iter:: "
                          "core::ptr:: alloc:: hashbrown:: __rust __rdl_ _gfortran "
                          "__libc_ _IO_ _dl_ GOMP_ gomp_ __kmp");
}

bool cb_is_system_allocator(const char *function)
{
    return cb_starts_with(function, "operator new") ||
           cb_is_word_in(function + strspn(function, "_"),
                         "malloc calloc realloc reallocarray aligned_alloc memalign posix_memalign "
                         "valloc pvalloc mmap mmap64 mremap shmat strdup strndup mm_malloc");
}

/* Splits at underscores, digits and the humps of camel case. Returns the next word's length. */
static size_t next_word(const char **text)
{
    const unsigned char *word = (const unsigned char *)*text;
    while (*word && !isalpha(*word))
        word++;
    size_t length = 0;
    while (isupper(word[length]))
        length++;
    if (length > 1 && islower(word[length]))
        length--;
    else
        while (islower(word[length]))
            length++;
    *text = (const char *)word;
    return length;
}

bool cb_is_named_like_allocator(const char *function)
{
    if (cb_is_system_allocator(function) || strcasestr(function, "allocator::"))
        return true;
    /* The verb must come last, apart from words that say how and not what. */
    bool allocates = false;
    const char *next = cb_unqualified(function);
    for (size_t length; (length = next_word(&next)); next += length) {
        char word[32] = "";
        for (size_t i = 0; i < length && i + 1 < sizeof(word); i++)
            word[i] = tolower((unsigned char)next[i]);
        if (strstr(word, "dealloc"))
            return false;
        if (cb_ends_with(word, "alloc") || cb_ends_with(word, "allocate") ||
            cb_ends_with(word, "memalign") || cb_ends_with(word, "strdup") ||
            cb_is_word_in(word, "xnmalloc xreallocarray memdup xmemdup xmmap"))
            allocates = true;
        else if (!cb_is_word_in(word, "aligned align zero zeroed raw array n nn mem memory bytes "
                                      "or die fail free safe checked check impl internal fn func "
                                      "wrapper huge large small slow ex with alarm finish"))
            allocates = false;
    }
    return allocates;
}

bool cb_is_generic_name(const char *name)
{
    return cb_is_word_in(
        name, "p q r n e pp np ptr tmp temp ret retval res result rv mem new "
              "newp new_ptr newptr new_data new_mem pNew raw block addr address out got");
}

bool cb_is_constructor(const char *function)
{
    const char *method = cb_unqualified(function);
    size_t length = strlen(method), offset = method - function;
    if (offset < length + 2)
        return false;
    const char *type = method - 2 - length;
    return strncmp(type, method, length) == 0 && (type == function || type[-1] == ':');
}

bool cb_is_growth_method(const char *function)
{
    const char *method = cb_unqualified(function);
    if (method == function)
        return false;
    return cb_is_constructor(function) || cb_is_growth_word(method, strlen(method)) ||
           cb_is_word_in(method, "operator= operator[] operator+= capacity init");
}

bool cb_is_named_like_pool(const char *type)
{
    bool is_pool = false;
    const char *end = type + strcspn(type, "<");
    for (size_t length; (length = next_word(&type)) && type < end; type += length) {
        if (cb_find_word(type, length, "thread worker connection", strncasecmp))
            return false;
        if (length > 1)
            is_pool = cb_find_word(type, length, "pool mempool arena slab", strncasecmp);
    }
    return is_pool;
}

bool cb_is_container_code(const char *function)
{
    return (cb_is_growth_method(function) && !cb_is_named_like_allocator(function)) ||
           strstr(function, "basic_string") || strstr(function, "raw_vec::") ||
           strstr(function, "hashbrown::") || strstr(function, "collections::");
}

bool cb_takes_in_elements(const char *unqualified)
{
    return cb_is_word_in(unqualified,
                         "construct _Construct construct_at __construct_at extend extend_with "
                         "extend_trusted extend_desugared from_iter from_elem to_vec clone_subtree "
                         "clone_from_impl or_insert_with");
}

bool cb_is_rust_allocation(const char *function)
{
    return strstr(function, "alloc::alloc::") || strstr(function, "raw_vec::");
}

bool cb_makes_rust_pointer(const char *function)
{
    return strcmp(cb_unqualified(function), "new") == 0 &&
           has_any_prefix(function + (*function == '<'),
                          "alloc::boxed::Box alloc::rc::Rc alloc::sync::Arc");
}

bool cb_hands_block_to_caller(const char *function)
{
    return cb_is_system_allocator(function) ||
           cb_is_word_in(function + strspn(function, "_"),
                         "wcsdup getline getdelim asprintf vasprintf asprintf_chk vasprintf_chk "
                         "realpath getcwd scandir scandir64");
}

bool cb_never_returns(const char *symbol)
{
    return has_any_prefix(symbol, "_gfortran_runtime_error _gfortran_os_error _gfortran_stop "
                                  "__cxa_throw _Unwind_Resume __assert_fail "
                                  "_gfortran_error_stop __cxa_rethrow __stack_chk_fail") ||
           strstr(symbol, "__throw_") ||
           cb_is_word_in(symbol, "abort exit _exit _Exit err errx longjmp siglongjmp pthread_exit");
}

const char *cb_runtime_block_label(const char *function)
{
    static const struct {
        const char *pattern, *label;
    } labels[] = {
        {"*qsort*", "qsort scratch"},
        {"std::stable_sort", "std::stable_sort scratch"},
        {"std::stable_partition", "std::stable_partition scratch"},
        {"std::inplace_merge", "std::inplace_merge scratch"},
        {"*fopen*", "fopen buffer"},
        {"*_IO_*doalloc*", "stdio buffer"},
        {"std::basic_filebuf::*", "fstream buffer"},
        {"*opendir*", "opendir buffer"},
        {"*pthread_create*", "thread stack"},
        {"*dlopen*", "dlopen data"},
        {"*__tls_get_addr*", "thread-local storage"},
        {"*setlocale", "locale data"},
        {"*regcomp", "regcomp automaton"},
        {"__cxa_allocate_exception", "exception object"},
        {"_gfortran_st_*", "Fortran I/O buffer"},
        {"_gfortran_internal_pack", "Fortran array temporary"},
        {"GOMP_*", "OpenMP runtime data"},
        {"__kmpc_*", "OpenMP runtime data"},
    };
    for (size_t i = 0; i < CB_ARRAY_SIZE(labels); i++) {
        if (fnmatch(labels[i].pattern, function, 0) == 0)
            return labels[i].label;
    }
    return NULL;
}
