/* SPDX-License-Identifier: MIT */
/* Two nests that go down the columns of several matrices. With an argument, the first goes by rows.
 */
#include <stdio.h>

#define ROWS 700
#define COLUMNS 100

static volatile double a[ROWS][COLUMNS], b[ROWS][COLUMNS], c[ROWS][COLUMNS];

__attribute__((noinline)) static void add_by_columns(void)
{
    for (int column = 0; column < COLUMNS; column++) {
        for (int row = 0; row < ROWS; row++)
            c[row][column] = a[row][column] + b[row][column];
    }
}

__attribute__((noinline)) static void add_by_rows(void)
{
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++)
            c[row][column] = a[row][column] + b[row][column];
    }
}

__attribute__((noinline)) static double sum_by_columns(void)
{
    double sum = 0;
    for (int column = 0; column < COLUMNS; column++) {
        for (int row = 0; row < ROWS; row++)
            sum += c[row][column];
    }
    return sum;
}

int main(int argc, char **argv)
{
    (void)argv;
    (argc > 1 ? add_by_rows : add_by_columns)();
    return printf("%g\n", sum_by_columns()) < 0;
}
