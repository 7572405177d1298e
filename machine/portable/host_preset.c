/* SPDX-License-Identifier: MIT */
#include "base/process.h"
#include "machine/description.h"

#define ARM_IDENTITY "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1"
#define ARM_LIMITED 0x41

const char *cb_host_preset(void)
{
    /* Neoverse V1, and its relatives N1, N2, V2, V3 and N3. */
    static const unsigned parts[] = {0xd40, 0xd0c, 0xd49, 0xd4f, 0xd84, 0xd8e};
    char text[32];
    cb_read_small_file(text, sizeof(text), ARM_IDENTITY);
    uint64_t identity = strtoull(text, NULL, 16);
    for (size_t i = 0; i < CB_ARRAY_SIZE(parts); i++) {
        if ((identity >> 24 & 0xff) == ARM_LIMITED && (identity >> 4 & 0xfff) == parts[i])
            return "graviton3";
    }
    return "generic";
}
