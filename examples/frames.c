/* SPDX-License-Identifier: MIT */
/*
 * Finds the brightness of each frame of a video.
 *
 * The problem: every frame gets a new buffer, and the kernel has to fault in and clear each of its
 * pages again.
 * The fix (-DFIXED): keep one buffer for all frames.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PIXELS (640 * 480L)
#define FRAMES 200

static unsigned *new_buffer(void)
{
    unsigned *pixels = mmap(NULL, PIXELS * sizeof(*pixels), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pixels == MAP_FAILED)
        exit(1);
    return pixels;
}

static long brightness_of(unsigned frame, unsigned *pixels)
{
    for (unsigned i = 0; i < PIXELS; i++)
        pixels[i] = (i + frame) * 2654435761U;
    long sum = 0;
    for (long i = 0; i < PIXELS; i++)
        sum += pixels[i] >> 24;
    return sum / PIXELS;
}

int main(int argc, char **argv)
{
    int frames = argc > 1 ? atoi(argv[1]) : FRAMES;
    long total = 0;
#ifndef FIXED
    for (int frame = 0; frame < frames; frame++) {
        unsigned *pixels = new_buffer();
        total += brightness_of(frame, pixels);
        munmap(pixels, PIXELS * sizeof(*pixels));
    }
#else
    unsigned *pixels = new_buffer();
    for (int frame = 0; frame < frames; frame++)
        total += brightness_of(frame, pixels);
    munmap(pixels, PIXELS * sizeof(*pixels));
#endif
    printf("the mean brightness is %ld\n", frames > 0 ? total / frames : 0);
    return 0;
}
