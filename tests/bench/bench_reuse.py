"""Both modes of `cacheblame sim --reuse`: time beside Cachegrind, accuracy and memory."""

import contextlib
import random
import sqlite3
import statistics
from pathlib import Path
from typing import Dict, List, Tuple

from bench_scale import watch
from bench_sim import CACHEGRIND, sim
from timing import print_heading, print_row, race, verdict
from workloads import QUERY, sat_problem

MODES = "exact", "sampled"
LINE = 64
CAPACITIES = [(32 << 10 << doublings) // LINE for doublings in range(11)]
# An object is a main one with this share of the accesses, or of the misses in the least cache.
MAIN_SHARE = 0.05


def write_programs() -> Dict[str, List[str]]:
    """Those of the `sim` benchmark, with smaller inputs."""
    text = Path("short.txt").read_text()
    Path("reuse-bzip2.txt").write_text(text[:1_000_000])
    Path("reuse-xz.txt").write_text(text[:400_000])
    Path("reuse.sql").write_text(QUERY.replace("300000", "30000"))
    Path("reuse.cnf").write_text(sat_problem(20_000, random.Random(1)))
    return {"bzip2": ["bzip2", "-9", "-c", "reuse-bzip2.txt"],
            "xz": ["xz", "-6", "-T1", "-c", "reuse-xz.txt"],
            "sqlite3": ["sqlite3", ":memory:", ".read reuse.sql"],
            "minisat": ["minisat", "-verb=0", "reuse.cnf"]}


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


def speed(build: Path, runs: int) -> None:
    print_heading("Seconds of wall time (times Cachegrind's), and the sampled mode's largest error "
                  "in points of miss ratio from 32K to 32M. Goals: 3 and 1 (geometric means), and "
                  "2 points.", "Program", "Cachegrind", *MODES, "Error overall", "Main objects")
    ratios: Dict[str, List[float]] = {mode: [] for mode in MODES}
    worst = []
    for name, command in write_programs().items():
        costs = race({"cachegrind": CACHEGRIND + command,
                      **{mode: sim(build, f"--reuse={mode}", "-o", f"{mode}.db") + command
                         for mode in MODES}}, max(runs // 9, 1))
        peer = costs["cachegrind"].wall
        for mode in MODES:
            ratios[mode].append(costs[mode].wall / peer)
        worst.append(errors())
        print_row(name, f"{peer:.1f}",
                  *(f"{costs[mode].wall:.1f} ({ratios[mode][-1]:.2f})" for mode in MODES),
                  *(f"{error:.2f}" for error in worst[-1]))
    means = [statistics.geometric_mean(ratios[mode]) for mode in MODES]
    print_row("geometric mean", "", *(f"{mean:.2f}" for mean in means), "", "")
    print_row("goal", "", verdict(means[0] <= 3), verdict(means[1] < 1),
              *(verdict(max(column) <= 2) for column in zip(*worst)))


def memory(build: Path, _runs: int) -> None:
    print_heading("Peak memory in MB of cacheblame itself, at ten times the lines or the length.",
                  "Lines", "Accesses", "No --reuse", *MODES)
    for lines, rounds in (400_000, 10), (4_000_000, 1), (400_000, 100):
        command = [f"{build}/tests/bench/sweeps", str(lines), str(rounds)]
        print_row(f"{lines:,}", f"{lines * rounds:,}",
                  *(watch(sim(build, "-q", *options) + command)[1]
                    for options in ([], *([f"--reuse={mode}"] for mode in MODES))))
