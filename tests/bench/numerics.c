/* SPDX-License-Identifier: MIT */
/* Four array codes. Usage: numerics stencil|multiply|sparse|fourier ROUNDS */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *allocate(size_t count, size_t size)
{
    void *block = calloc(count, size);
    if (!block)
        abort();
    return block;
}

/** Jacobi's method on a cube, with seven points. */
static double stencil(int rounds)
{
    enum {
        SIDE = 110
    };
    double(*from)[SIDE][SIDE] = allocate(SIDE, sizeof(*from));
    double(*to)[SIDE][SIDE] = allocate(SIDE, sizeof(*to));
    from[1][1][1] = 1;
    while (rounds--) {
        for (int z = 1; z < SIDE - 1; z++) {
            for (int y = 1; y < SIDE - 1; y++) {
                for (int x = 1; x < SIDE - 1; x++)
                    to[z][y][x] = (from[z - 1][y][x] + from[z + 1][y][x] + from[z][y - 1][x] +
                                   from[z][y + 1][x] + from[z][y][x - 1] + from[z][y][x + 1] +
                                   from[z][y][x]) /
                                  7;
            }
        }
        void *old = from;
        from = to, to = old;
    }
    double result = from[2][2][2];
    free(from), free(to);
    return result;
}

/** Matrices, row by column. */
static double multiply(int rounds)
{
    enum {
        SIDE = 200
    };
    double(*a)[SIDE] = allocate(SIDE, sizeof(*a)), (*b)[SIDE] = allocate(SIDE, sizeof(*b));
    double(*product)[SIDE] = allocate(SIDE, sizeof(*product));
    for (int i = 0; i < SIDE; i++)
        a[i][i] = b[i][SIDE - 1 - i] = i;
    while (rounds--) {
        for (int i = 0; i < SIDE; i++) {
            for (int j = 0; j < SIDE; j++) {
                for (int k = 0; k < SIDE; k++)
                    product[i][j] += a[i][k] * b[k][j];
            }
        }
    }
    double result = product[1][SIDE - 2];
    free(a), free(b), free(product);
    return result;
}

/** Powers of a sparse matrix, whose entries lie at random in a band. */
static double sparse(int rounds)
{
    enum {
        ROWS = 100000,
        PER_ROW = 12,
        BAND = 8000
    };
    int(*columns)[PER_ROW] = allocate(ROWS, sizeof(*columns));
    double(*values)[PER_ROW] = allocate(ROWS, sizeof(*values));
    double *from = allocate(ROWS, sizeof(*from)), *to = allocate(ROWS, sizeof(*to));
    for (int row = 0; row < ROWS; row++) {
        from[row] = row;
        for (int i = 0; i < PER_ROW; i++) {
            columns[row][i] = (int)((row + random() % BAND) % ROWS);
            values[row][i] = 1.0 / PER_ROW;
        }
    }
    while (rounds--) {
        for (int row = 0; row < ROWS; row++) {
            double sum = 0;
            for (int i = 0; i < PER_ROW; i++)
                sum += values[row][i] * from[columns[row][i]];
            to[row] = sum;
        }
        double *old = from;
        from = to, to = old;
    }
    double result = from[0];
    free(columns), free(values), free(from), free(to);
    return result;
}

/** The fast Fourier transform, in place and with radix 2. */
static double fourier(int rounds)
{
    enum {
        POINTS = 1 << 17
    };
    double complex *data = allocate(POINTS, sizeof(*data));
    double complex *roots = allocate(POINTS / 2, sizeof(*roots));
    for (int i = 0; i < POINTS / 2; i++)
        roots[i] = cexp(-2 * M_PI * I * i / POINTS);
    data[1] = 1;
    while (rounds--) {
        for (int i = 0, reversed = 0; i < POINTS; i++) {
            if (i < reversed) {
                double complex old = data[i];
                data[i] = data[reversed], data[reversed] = old;
            }
            for (int bit = POINTS / 2; bit && !((reversed ^= bit) & bit); bit /= 2)
                continue;
        }
        for (size_t half = 1; half < POINTS; half *= 2) {
            for (double complex *pair = data; pair < data + POINTS; pair += 2 * half) {
                for (size_t i = 0; i < half; i++) {
                    double complex turned = pair[half + i] * roots[i * (POINTS / 2 / half)];
                    pair[half + i] = (pair[i] - turned) * M_SQRT1_2;
                    pair[i] = (pair[i] + turned) * M_SQRT1_2;
                }
            }
        }
    }
    double result = creal(data[1]);
    free(data), free(roots);
    return result;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        double (*run)(int rounds);
    } codes[] = {
        {"stencil", stencil}, {"multiply", multiply}, {"sparse", sparse}, {"fourier", fourier}};
    for (size_t i = 0; argc == 3 && i < sizeof(codes) / sizeof(*codes); i++) {
        if (strcmp(argv[1], codes[i].name) == 0)
            return printf("%g\n", codes[i].run((int)strtol(argv[2], NULL, 10))) < 0;
    }
    return 2;
}
