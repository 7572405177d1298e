/* SPDX-License-Identifier: MIT */
/* Writes to 10,000 variables, v0000 to v9999, each in a line of its own. */

#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
/* A macro cannot expand within itself, so each digit has its own. */
/* clang-format off */
#define HUNDRED(F, n) \
    TEN(F, n##0) TEN(F, n##1) TEN(F, n##2) TEN(F, n##3) TEN(F, n##4) \
    TEN(F, n##5) TEN(F, n##6) TEN(F, n##7) TEN(F, n##8) TEN(F, n##9)
#define THOUSAND(F, n) \
    HUNDRED(F, n##0) HUNDRED(F, n##1) HUNDRED(F, n##2) HUNDRED(F, n##3) HUNDRED(F, n##4) \
    HUNDRED(F, n##5) HUNDRED(F, n##6) HUNDRED(F, n##7) HUNDRED(F, n##8) HUNDRED(F, n##9)
#define ALL(F) \
    THOUSAND(F, v0) THOUSAND(F, v1) THOUSAND(F, v2) THOUSAND(F, v3) THOUSAND(F, v4) \
    THOUSAND(F, v5) THOUSAND(F, v6) THOUSAND(F, v7) THOUSAND(F, v8) THOUSAND(F, v9)
/* clang-format on */

#define DEFINE(name) static _Alignas(64) char(name)[64];
#define ADDRESS(name) name,

ALL(DEFINE)
static volatile char *const variables[] = {ALL(ADDRESS)};

int main(void)
{
    for (int round = 0; round < 8; round++) {
        for (unsigned i = 0; i < sizeof(variables) / sizeof(*variables); i++)
            *variables[i] = 1;
    }
    /* Phases, each of which starts another pass of a search. */
    for (int phase = 0; phase < 20; phase++) {
        for (int i = 0; i < 50000; i++)
            *variables[phase * 500 + i % 100] = 1;
    }
    return 0;
}
