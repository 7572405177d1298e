/* SPDX-License-Identifier: MIT */
/* Stands in for the compiler's header, so that the AVX-512 kernel runs on any processor. */
#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
