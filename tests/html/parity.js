// SPDX-License-Identifier: MIT
/** @file The page and the terminal say the same, for each kind of simulated profile. */
import { checkAgainstTerminal } from "./terminal.js";

checkAgainstTerminal("weather", ["Estimated CPU time", "To check before editing", "gain", "limit",
  "Why L1 misses", "evicted by", "inclusive", "est. time"], ["weather", "tree", "costs"]);
checkAgainstTerminal("L1", ["exact L1 misses", "L2 miss", "why"]);
checkAgainstTerminal("late", ["Only ", "this filter leaves it out"]);
checkAgainstTerminal("function", ["Only ", "this filter leaves it out"]);
checkAgainstTerminal("top", ["other"]);
checkAgainstTerminal("nameless", ["without debug information", "sim --detail"]);
checkAgainstTerminal("reuse", ["report --curves"]);
checkAgainstTerminal("search", ["as estimated by the"]);
checkAgainstTerminal("compare", ["pairs in order", "found"]);
checkAgainstTerminal("diff", ["arguments differ", "estimated time", "L1 misses"]);
