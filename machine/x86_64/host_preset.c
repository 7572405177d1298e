/* SPDX-License-Identifier: MIT */
#include <cpuid.h>

#include "machine/description.h"

#define AMD signature_AMD_ebx
#define INTEL signature_INTEL_ebx

/** The first row that fits counts. A relative takes the preset whose core is most like its own. */
static const struct {
    unsigned vendor, family, first_model, last_model;
    const char *preset;
} processors[] = {
    {AMD, 0x17, 0x00, 0xff, "zen3"},          {AMD, 0x19, 0x10, 0x1f, "zen4"},
    {AMD, 0x19, 0x60, 0xaf, "zen4"},          {AMD, 0x19, 0x00, 0xff, "zen3"},
    {AMD, 0x1a, 0x00, 0xff, "zen5"},          {INTEL, 6, 0x6a, 0x6c, "icelake"},
    {INTEL, 6, 0x7d, 0x7e, "icelake"},        {INTEL, 6, 0x8c, 0x8d, "icelake"}, /* Tiger Lake */
    {INTEL, 6, 0xa7, 0xa7, "icelake"},                                           /* Rocket Lake */
    {INTEL, 6, 0x3c, 0x5e, "skylake"}, /* From Haswell on */
    {INTEL, 6, 0x8e, 0x8e, "skylake"}, /* Kaby Lake to Comet Lake */
    {INTEL, 6, 0x9e, 0x9e, "skylake"},        {INTEL, 6, 0xa5, 0xa6, "skylake"},
    {INTEL, 6, 0x8f, 0xff, "sapphirerapids"}, /* Also Alder Lake and later */
};

const char *cb_host_preset(void)
{
    unsigned vendor, signature, a, b, c, d;
    if (!__get_cpuid(0, &a, &vendor, &c, &d) || !__get_cpuid(1, &signature, &b, &c, &d))
        return "generic";
    unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    unsigned model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    for (size_t i = 0; i < CB_ARRAY_SIZE(processors); i++) {
        if (processors[i].vendor == vendor && processors[i].family == family &&
            processors[i].first_model <= model && model <= processors[i].last_model)
            return processors[i].preset;
    }
    return "generic";
}
