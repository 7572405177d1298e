/* SPDX-License-Identifier: MIT */
#include "marks.c" // NOLINT(bugprone-suspicious-include)
