/* SPDX-License-Identifier: MIT */
/**
 * @file Tells cacheblame what it cannot see. For C and C++; nothing to link.
 *
 * Each macro is a statement and evaluates each argument once. Define CACHEBLAME_DISABLE to leave
 * nothing but that. A name or type is a string, which is copied, or null. A type is that of the
 * elements, as in "struct node".
 */
#ifndef CACHEBLAME_H
#define CACHEBLAME_H

/**
 * Counting is on from the beginning, but if the first of these marks is a start, what came before
 * it is dropped. They apply to the whole process, and may be repeated.
 */
#define CACHEBLAME_START() CACHEBLAME_SEND_(CACHEBLAME_START_, 0, 0, 0, "", "")
#define CACHEBLAME_STOP() CACHEBLAME_SEND_(CACHEBLAME_STOP_, 0, 0, 0, "", "")

/** Gives some bytes a row of their own, until the name is taken away or they are freed. */
#define CACHEBLAME_NAME(start, size, name, type)                                                   \
    CACHEBLAME_SEND_(CACHEBLAME_NAME_, start, size, 0, name, type)
#define CACHEBLAME_UNNAME(start) CACHEBLAME_SEND_(CACHEBLAME_UNNAME_, start, 0, 0, "", "")

/** A pool hands out a block. Without a name, it is named after the call of the pool's function. */
#define CACHEBLAME_ALLOC(start, size, name, type)                                                  \
    CACHEBLAME_SEND_(CACHEBLAME_ALLOC_, start, size, 0, name, type)
/** The block keeps its name, and may have moved. */
#define CACHEBLAME_RESIZE(old_start, start, size)                                                  \
    CACHEBLAME_SEND_(CACHEBLAME_RESIZE_, start, size, old_start, "", "")
#define CACHEBLAME_FREE(start) CACHEBLAME_SEND_(CACHEBLAME_FREE_, start, 0, 0, "", "")
/** Frees all pool blocks in a range. */
#define CACHEBLAME_RELEASE(start, size)                                                            \
    CACHEBLAME_SEND_(CACHEBLAME_RELEASE_, start, size, 0, "", "")

/* The rest is how they work. Names that end in an underscore are not for programs to use. */

/* Programs are built with these numbers, so they never change. */
enum cacheblame_action_ {
    CACHEBLAME_STOP_,
    CACHEBLAME_START_,
    CACHEBLAME_NAME_,
    CACHEBLAME_UNNAME_,
    CACHEBLAME_ALLOC_,
    CACHEBLAME_RESIZE_,
    CACHEBLAME_FREE_,
    CACHEBLAME_RELEASE_
};

#if defined(CACHEBLAME_DISABLE) || !defined(__GNUC__) || !defined(__linux__)

#define CACHEBLAME_SEND_(action, start, size, old, name, type)                                     \
    do {                                                                                           \
        (void)(start), (void)(size), (void)(old), (void)(name), (void)(type);                      \
    } while (0)

#else

#ifdef __cplusplus
extern "C" {
#define CACHEBLAME_WORD_(value) cacheblame_word_(value)
#else
#define CACHEBLAME_WORD_(value) ((cacheblame_word_)(value))
#endif

typedef unsigned long cacheblame_word_;

/* Valgrind gives requests that begin with "CB" to our tracer. */
#define CACHEBLAME_REQUEST_BASE_ 0x43420000UL
#define CACHEBLAME_REQUEST_ANNOUNCE_ (CACHEBLAME_REQUEST_BASE_ + 1)

/** Gives the tracer's answer, or 0 where there is no tracer. */
static __inline__ unsigned long cacheblame_request_(unsigned long request, unsigned long first,
                                                    unsigned long second, unsigned long third)
{
    unsigned long answer = 0;
#if defined(__x86_64__) && defined(__LP64__)
    volatile unsigned long words[6];
    words[0] = request;
    words[1] = first;
    words[2] = second;
    words[3] = third;
    /* Two whole turns of rdi and an idle exchange: nothing to a processor, a call to Valgrind. */
    __asm__ __volatile__(".byte 0x48, 0xc1, 0xc7, 3, 0x48, 0xc1, 0xc7, 13\n\t"
                         ".byte 0x48, 0xc1, 0xc7, 61, 0x48, 0xc1, 0xc7, 51, 0x48, 0x87, 0xdb"
                         : "+d"(answer)
                         : "a"(words)
                         : "cc", "memory");
#else
    (void)request, (void)first, (void)second, (void)third;
#endif
    return answer;
}

typedef void cacheblame_listener_(unsigned long, unsigned long, unsigned long, unsigned long,
                                  const char *, const char *);

#ifndef CACHEBLAME_REQUESTS_ONLY_

/** Defined by libcacheblame.so, if that is loaded. */
extern cacheblame_listener_ cacheblame_hear_ __attribute__((weak, visibility("default")));

/** Set by a file's first macro if nobody listens. From then on, each is a test and a branch. */
static int cacheblame_unheard_ __attribute__((unused));

static __attribute__((noinline, cold, unused)) void
cacheblame_announce_(unsigned long cacheblame_action, unsigned long cacheblame_start,
                     unsigned long cacheblame_size, unsigned long cacheblame_old,
                     const char *cacheblame_name, const char *cacheblame_type)
{
    cacheblame_listener_ *cacheblame_hear;
#if defined(__x86_64__) && defined(__LP64__) && !defined(__PIC__)
    /* Without the GOT, the linker would settle for good that the function is missing. */
    __asm__(".weak cacheblame_hear_\n\t"
            "{movq cacheblame_hear_@GOTPCREL(%%rip), %0|mov %0, cacheblame_hear_@GOTPCREL[rip]}"
            : "=r"(cacheblame_hear));
#else
    cacheblame_hear = cacheblame_hear_;
#endif
    if (cacheblame_hear) {
        cacheblame_hear(cacheblame_action, cacheblame_start, cacheblame_size, cacheblame_old,
                        cacheblame_name, cacheblame_type);
    } else {
        /* A static program has no library, but may have a tracer. */
        volatile unsigned long cacheblame_words[5];
        cacheblame_words[0] = cacheblame_start;
        cacheblame_words[1] = cacheblame_size;
        cacheblame_words[2] = cacheblame_old;
        cacheblame_words[3] = CACHEBLAME_WORD_(cacheblame_name);
        cacheblame_words[4] = CACHEBLAME_WORD_(cacheblame_type);
        if (!cacheblame_request_(CACHEBLAME_REQUEST_ANNOUNCE_, cacheblame_action,
                                 CACHEBLAME_WORD_(cacheblame_words),
                                 CACHEBLAME_WORD_(__builtin_return_address(0))))
            __atomic_store_n(&cacheblame_unheard_, 1, __ATOMIC_RELAXED);
    }
    /* Here and below, this prevents a tail call, which would drop a frame from the call path. */
    __asm__ __volatile__("");
}

#define CACHEBLAME_SEND_(action, start, size, old, name, type)                                     \
    do {                                                                                           \
        unsigned long cacheblame_start_ = CACHEBLAME_WORD_(start);                                 \
        unsigned long cacheblame_size_ = CACHEBLAME_WORD_(size);                                   \
        unsigned long cacheblame_old_ = CACHEBLAME_WORD_(old);                                     \
        const char *cacheblame_name_ = (name), *cacheblame_type_ = (type);                         \
        if (__builtin_expect(!__atomic_load_n(&cacheblame_unheard_, __ATOMIC_RELAXED), 0)) {       \
            cacheblame_announce_(action, cacheblame_start_, cacheblame_size_, cacheblame_old_,     \
                                 cacheblame_name_, cacheblame_type_);                              \
            __asm__ __volatile__("");                                                              \
        }                                                                                          \
    } while (0)

#endif

#ifdef __cplusplus
}
#endif

#endif

#endif
