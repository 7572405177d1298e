/* SPDX-License-Identifier: MIT */
/** @file A unit that knows the records of records.c only by name. */
struct record *defined_elsewhere;
