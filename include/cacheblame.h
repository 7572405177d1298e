/* SPDX-License-Identifier: MIT */
/**
 * @file Marks the part of a run that cacheblame should count. For C and C++; nothing to link.
 *
 *     set_up();
 *     CACHEBLAME_START();
 *     solve();
 *     CACHEBLAME_STOP();
 *
 * Counting is on from the beginning, but if the first mark is a start, what came before it is
 * dropped. Marks apply to the whole process, and may be repeated. Without cacheblame each costs a
 * few instructions.
 */
#ifndef CACHEBLAME_H
#define CACHEBLAME_H

#define CACHEBLAME_START() cacheblame_mark_(1)
#define CACHEBLAME_STOP() cacheblame_mark_(0)

/* The rest is how they work. Names that end in an underscore are not for programs to use. */

#ifdef __cplusplus
extern "C" {
#endif

/* Valgrind gives requests that begin with "CB" to our tracer. */
#define CACHEBLAME_REQUEST_BASE_ 0x43420000UL
#define CACHEBLAME_REQUEST_MARK_ (CACHEBLAME_REQUEST_BASE_ + 1)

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

#ifndef CACHEBLAME_REQUESTS_ONLY_

/** Defined by libcacheblame.so, if that is loaded. */
extern void cacheblame_count_(int on) __attribute__((weak, visibility("default")));

static __inline__ void cacheblame_mark_(int on)
{
    void (*count)(int) = cacheblame_count_;
#if defined(__x86_64__) && defined(__LP64__) && !defined(__PIC__)
    /* Without the GOT, the linker would settle for good that the function is missing. */
    __asm__(".weak cacheblame_count_\n\t"
            "{movq cacheblame_count_@GOTPCREL(%%rip), %0|mov %0, cacheblame_count_@GOTPCREL[rip]}"
            : "=r"(count));
#endif
    if (!cacheblame_request_(CACHEBLAME_REQUEST_MARK_, (unsigned long)on, 0, 0) && count)
        count(on);
}

#endif

#ifdef __cplusplus
}
#endif

#endif
