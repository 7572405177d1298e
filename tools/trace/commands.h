/* SPDX-License-Identifier: MIT */
/** @file The subcommands of `cacheblame trace`. Each gets its own name as argv[0]. */
#ifndef CB_TOOLS_TRACE_COMMANDS_H
#define CB_TOOLS_TRACE_COMMANDS_H

int cb_trace_record_main(int argc, char **argv);
int cb_trace_pack_main(int argc, char **argv);
int cb_trace_unpack_main(int argc, char **argv);
int cb_trace_show_main(int argc, char **argv);

/** The help that they share. */
extern const char cb_trace_usage[];
/** Prints it, and returns the exit status. */
int cb_trace_help(void);

#endif
