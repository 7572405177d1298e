/* SPDX-License-Identifier: MIT */
/* Records of 40 fields. The 39th misses, and the one before it is used but always hits. */
#include <stdlib.h>

#define RECORDS 4096
#define ROUNDS 32

struct wide {
    long f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16, f17, f18, f19;
    long f20, f21, f22, f23, f24, f25, f26, f27, f28, f29, f30, f31, f32, f33, f34, f35, f36, f37;
    long follower, leader;
    /* Three line boundaries lie within it. */
    char tail[200];
};

int main(void)
{
    volatile struct wide *rows = aligned_alloc(64, RECORDS * sizeof(*rows));
    if (!rows)
        return 1;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < RECORDS; i++) {
            rows[i].leader = i;
            rows[i].follower = i;
        }
    }
    free((void *)rows);
    return 0;
}
