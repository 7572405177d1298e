/* SPDX-License-Identifier: MIT */
/*
 * A routine and an array for each remedy. With an argument, the remedies are applied.
 * The data suits a cache of 8 KiB, and the comments name the loops for test_patterns.py.
 */
#define ROUTINE __attribute__((noinline, optimize("no-tree-loop-distribute-patterns"))) static void

enum {
    SIDE = 200,
    WORDS = SIDE * SIDE,
    NARROW = 24,
    TALL = 1000,
    VECTOR = 2000,
    PART = 200
};

long grid[SIDE][SIDE], turned[SIDE][SIDE], narrow[TALL][NARROW], original[SIDE][SIDE];
long matrix[2 * WORDS], weights[VECTOR], twice[WORDS], handed_on[WORDS], sparse[WORDS],
    table[WORDS];
long packed[WORDS / 4], state[WORDS / 2], once[2 * WORDS], one_column[TALL][SIDE];
static volatile long sink;
static volatile int rounds = 4;
static int fixed;

ROUTINE interchange(void)
{
    if (fixed) {
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                sink = grid[y][x];
        return;
    }
    for (int x = 0; x < SIDE; x++)     /* columns */
        for (int y = 0; y < SIDE; y++) /* down a column */
            sink = grid[y][x];
}

ROUTINE interchange_narrow(void)
{
    if (fixed) {
        for (int y = 0; y < TALL; y++)
            for (int x = 0; x < NARROW; x++)
                sink = narrow[y][x];
        return;
    }
    for (int x = 0; x < NARROW; x++)   /* narrow columns */
        for (int y = 0; y < TALL; y++) /* down a narrow column */
            sink = narrow[y][x];
}

ROUTINE transpose(void)
{
    int part = fixed ? SIDE / 10 : SIDE;
    for (int start = 0; start < SIDE; start += part)
        for (int x = 0; x < SIDE; x++)                 /* rows of the transpose */
            for (int y = start; y < start + part; y++) /* along the transpose */
                *(volatile long *)&turned[x][y] = original[y][x];
}

ROUTINE block(void)
{
    int part = fixed ? PART : VECTOR;
    for (int start = 0; start < VECTOR; start += part)
        for (int row = 0; row < 2 * WORDS / VECTOR; row++) /* rows of the product */
            for (int i = start; i < start + part; i++)     /* along the weights */
                sink = matrix[row * VECTOR + i] * weights[i];
}

ROUTINE fuse(void)
{
    if (fixed) {
        for (int i = 0; i < WORDS; i++)
            sink = twice[i] += i;
        return;
    }
    for (int i = 0; i < WORDS; i++) /* first pass */
        twice[i] += i;
    for (int i = 0; i < WORDS; i++) /* second pass */
        sink = twice[i];
}

ROUTINE produce(int start, int end)
{
    for (int i = start; i < end; i++) /* producer */
        handed_on[i] += i;
}

ROUTINE consume(int start, int end)
{
    for (int i = start; i < end; i++) /* consumer */
        sink = handed_on[i];
}

ROUTINE strip_mine(void)
{
    int part = fixed ? PART : WORDS;
    for (int round = 0; round < rounds; round++)
        for (int start = 0; start < WORDS; start += part) { /* strips */
            produce(start, start + part);
            consume(start, start + part);
        }
}

ROUTINE split(void)
{
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; fixed && i < WORDS / 4; i++)
            sink = packed[i];
        for (int i = 0; !fixed && i < WORDS; i += 4) /* every fourth */
            sink = sparse[i];
    }
}

ROUTINE split_column(void)
{
    for (int round = 0; round < 4 * rounds; round++) {
        for (int y = 0; fixed && y < TALL; y++)
            sink = packed[y];
        for (int y = 0; !fixed && y < TALL; y++) /* one column */
            sink = one_column[y][0];
    }
}

ROUTINE reorder(void)
{
    unsigned seed = 1;
    for (int i = 0; i < WORDS; i++) { /* at random */
        seed = seed * 1664525 + 1013904223;
        sink = table[fixed ? i : (int)((seed >> 8) % WORDS)];
    }
}

ROUTINE time_steps(void)
{
    for (int round = 0; round < rounds; round++) /* time steps */
        for (int i = 0; i < WORDS / 2; i++)      /* one step */
            state[i] += round;
}

ROUTINE first_uses(void)
{
    for (int i = 0; i < 2 * WORDS; i++) /* only pass */
        sink = once[i];
}

int main(int count, char **arguments)
{
    fixed = count > 1 && *arguments[1];
    interchange();
    interchange_narrow();
    transpose();
    block();
    fuse();
    strip_mine();
    split();
    split_column();
    reorder();
    time_steps();
    first_uses();
    return 0;
}
