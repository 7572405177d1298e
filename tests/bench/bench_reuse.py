"""Both modes of `cacheblame sim --reuse`: time beside Cachegrind, accuracy and memory."""

import contextlib
import sqlite3
import statistics
from pathlib import Path
from typing import Dict, List, Tuple

from bench_prsd import nests
from bench_scale import watch
from bench_sim import CACHEGRIND, sim
from timing import print_heading, print_row, race, verdict
from workloads import COMMANDS

MODES = "exact", "sampled"
LINE = 64
CAPACITIES = [(32 << 10 << doublings) // LINE for doublings in range(11)]
# An object is a main one with this share of the accesses, or of the misses in the least cache.
MAIN_SHARE = 0.05


def curves(mode: str) -> Dict[str, List[int]]:
    """By object, and under "" for all: the accesses, and then the misses at each capacity."""
    sums = ", ".join(f"sum(count * (least IS NULL OR least >= {lines}))"
                     for lines in [0] + CAPACITIES)
    with contextlib.closing(sqlite3.connect(f"{mode}.db")) as profile:
        rows = profile.execute(
            f"SELECT name, {sums} FROM reuse JOIN reuse_group g ON g.id = reuse_group"
            " JOIN object o ON o.id = object WHERE block = ? GROUP BY name", [LINE]).fetchall()
    found = {name: counts for name, *counts in rows}
    return {**found, "": [sum(column) for column in zip(*found.values())]}


def errors() -> Tuple[float, float]:
    """The largest in points of miss ratio: overall, and among the main objects."""
    exact, sampled = curves("exact"), curves("sampled")

    def worst(name: str) -> float:
        truth, estimate = exact[name], sampled[name]
        return 100 * max(abs(a / truth[0] - b / estimate[0]) for a, b in zip(truth, estimate))

    return worst(""), max(worst(name) for name, counts in exact.items() if name and any(
        counts[i] >= MAIN_SHARE * exact[""][i] for i in (0, 1)))


def measure(build: Path, name: str, command: List[str], runs: int) -> List[float]:
    """Prints a row, and gives each mode's time against Cachegrind's and then the errors."""
    costs = race({"cachegrind": CACHEGRIND + command, "plain": sim(build) + command,
                  **{mode: sim(build, f"--reuse={mode}", "-o", f"{mode}.db") + command
                     for mode in MODES}}, max(runs // 9, 1))
    peer, worst = costs.pop("cachegrind").wall, errors()
    print_row(name, f"{peer:.1f}",
              *(f"{cost.wall:.1f} ({cost.wall / peer:.2f})" for cost in costs.values()),
              *(f"{error:.2f}" for error in worst))
    return [*(costs[mode].wall / peer for mode in MODES), *worst]


def speed(build: Path, runs: int) -> None:
    print_heading("Seconds of wall time (times Cachegrind's), and the sampled mode's largest error "
                  "in points of miss ratio from 32K to 32M. Goals for the programs of the sim "
                  "benchmark: 3 and 1 (geometric means), and 2 points.",
                  "Program", "Cachegrind", "No --reuse", *MODES, "Error overall", "Main objects")
    exact, sampled, *worst = zip(*(measure(build, name, command, runs)
                                   for name, command in COMMANDS.items()))
    means = statistics.geometric_mean(exact), statistics.geometric_mean(sampled)
    print_row("geometric mean", "", "", *(f"{mean:.2f}" for mean in means), "", "")
    print_row("goal", "", "", verdict(means[0] <= 3), verdict(means[1] < 1),
              *(verdict(max(column) <= 2) for column in worst))
    for name, command in nests(build).items():
        measure(build, name, command, runs)


def memory(build: Path, _runs: int) -> None:
    print_heading("Peak memory in MB of cacheblame itself, at ten times the lines or the length.",
                  "Lines", "Accesses", "No --reuse", *MODES)
    for lines, rounds in (400_000, 10), (4_000_000, 1), (400_000, 100):
        command = [f"{build}/tests/bench/sweeps", str(lines), str(rounds)]
        print_row(f"{lines:,}", f"{lines * rounds:,}",
                  *(watch(sim(build, "-q", *options) + command)[1]
                    for options in ([], *([f"--reuse={mode}"] for mode in MODES))))
