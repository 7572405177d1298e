/* SPDX-License-Identifier: MIT */
/* Globals whose names look mangled, a static in a function, and a .bss far larger than the file. */
int a[100];
int i[200] = {1};
double d[1 << 26];

static inline __attribute__((always_inline)) int twice(int value)
{
    return 2 * ((volatile int *)a)[value];
}

__attribute__((noinline)) int parse(int index)
{
    static volatile int count[300];
    return count[index]++ + twice(index);
}

int main(int argc, char **argv)
{
    return parse(argc) + i[argc] + (int)d[argc] + !argv;
}
