/* SPDX-License-Identifier: MIT */
/** @file What a profile's rows have to be like, so that no view needs to doubt them. */
#ifndef CB_PROFILE_VALIDATION_H
#define CB_PROFILE_VALIDATION_H

#include "profile/reader.h"

struct cb_error *cb_validate_profile(struct cb_profile *profile);

#endif
