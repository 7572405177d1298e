"""`cacheblame sim` beside Cachegrind, with the same first and last level."""

import json
import os
import re
import shutil
import statistics
import subprocess
from pathlib import Path
from typing import Dict, List

from timing import print_heading, print_row, race, verdict
from workloads import COMMANDS

SPEC = "L1=32K:8:64,L2=512K:8:64,L3=32M:16:64"
# Debian's `valgrind` is a script that changes the program's environment.
VALGRIND = [shutil.which("valgrind.bin") or "valgrind", "-q"]
CACHEGRIND = VALGRIND + ["--tool=cachegrind", "--cache-sim=yes", "--D1=32768,8,64",
                         "--LL=33554432,16,64", "--cachegrind-out-file=cachegrind.out"]


def sim(build: Path, *options: str) -> List[str]:
    return [str(build / "cacheblame"), "sim", "--cache", SPEC, *options, "--"]


def with_same_stack(build: Path) -> List[str]:
    """Cachegrind, with an environment as large as under sim, so that the stacks lie alike.

    A few hundred bytes more move its own count for sqlite3 by 0.4%.
    """
    ours, theirs = (subprocess.run(start + ["env", "-0"], check=True, capture_output=True).stdout
                    for start in (sim(build), CACHEGRIND))
    padding = [f"PAD{i}=" for i in range(ours.count(0) - theirs.count(0))]
    padding[0] += "x" * (len(ours) - len(theirs) - sum(len(name) + 1 for name in padding))
    return ["env"] + padding + CACHEGRIND


def cachegrind_misses() -> int:
    text = Path("cachegrind.out").read_text()
    events, totals = (re.findall(rf"^{key}: (.*)", text, re.M)[0].split()
                      for key in ("events", "summary"))
    return sum(int(totals[events.index(event)]) for event in ("D1mr", "D1mw"))


def our_misses(build: Path) -> int:
    report = subprocess.run([build / "cacheblame", "report", "--level", "L1", "--format", "json"],
                            check=True, capture_output=True).stdout
    return int(json.loads(report)["total"])


def speed(build: Path, runs: int) -> None:
    print_heading("Seconds, and how many times faster than Cachegrind. Goals: sim 2.5, --detail "
                  "0.67 (geometric means), and L1 misses within 0.5%.",
                  "Program", "`--tool=none`", "Cachegrind", "sim", "sim, CPU time",
                  "sim, one core", "`--detail`", "L1 misses against Cachegrind's")
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    cachegrind = with_same_stack(build)
    speedups: Dict[str, List[float]] = {}
    worst = 0.0
    for name, command in COMMANDS.items():
        costs = race({"none": VALGRIND + ["--tool=none"] + command,
                      "sim": sim(build) + command,
                      "cachegrind": cachegrind + command,
                      "detail": sim(build, "--detail") + command,
                      "one core": one_core + sim(build) + command}, max(runs // 3, 1))
        peer = costs["cachegrind"].wall
        times = {"none": costs["none"].wall, "cachegrind": peer, "sim": costs["sim"].wall,
                 "cpu": costs["sim"].cpu, "one core": costs["one core"].wall,
                 "detail": costs["detail"].wall}
        for key, seconds in times.items():
            speedups.setdefault(key, []).append(peer / seconds)
        difference = our_misses(build) / cachegrind_misses() - 1
        worst = max(worst, abs(difference))
        print_row(name, *(f"{seconds:.1f} ({peer / seconds:.2f})" for seconds in times.values()),
                  f"{difference:+.2%}")
    means = {key: statistics.geometric_mean(values) for key, values in speedups.items()}
    print_row("geometric mean", *(f"{mean:.2f}" for mean in means.values()), "")
    print_row("goal", "", "", verdict(means["sim"] >= 2.5), "", "",
              verdict(means["detail"] >= 1 / 1.5), verdict(worst <= 0.005))
