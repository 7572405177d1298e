"""What `cacheblame record` costs."""

import subprocess
from pathlib import Path
from typing import List

from timing import print_heading, print_row, race, verdict
from workloads import COMMANDS


def record(build: Path) -> List[str]:
    return [str(build / "cacheblame"), "record", "--source=timer", "--"]


def overhead(build: Path, runs: int) -> None:
    print_heading("The timer, in wall seconds. Goal for bzip2 and xz: 5% + 0.1 s at most.",
                  "Program", "Native", "record", "Ratio", "Goal")
    for name, command in COMMANDS.items():
        costs = race({"native": command, "record": record(build) + command}, runs)
        native, recorded = costs["native"].wall, costs["record"].wall
        print_row(name, f"{native:.2f}", f"{recorded:.2f}", f"{recorded / native:.2f}",
                  verdict(recorded <= native * 1.05 + 0.1) if name in ("bzip2", "xz") else "")


def patterns(build: Path, runs: int) -> None:
    print_heading("20 million malloc/free pairs under the default source. Goal: 3 times at most.",
                  "Pattern", "Native", "record", "Ratio", "Goal")
    for pattern in "one", "few", "list", "scattered", "threads":
        command = [str(build / "tests/bench/malloc_pairs"), "20000000", pattern]
        costs = race({"native": command,
                      "record": [str(build / "cacheblame"), "record", "--", *command]}, runs)
        native, recorded = costs["native"].wall, costs["record"].wall
        print_row(pattern, f"{native:.2f}", f"{recorded:.2f}", f"{recorded / native:.1f}",
                  verdict(recorded <= 3 * native))


def allocations(build: Path, runs: int) -> None:
    print_heading("5 million malloc/free pairs, in wall seconds. Goal: a quarter of heaptrack.",
                  "Native", "record", "heaptrack", "record / heaptrack", "Goal")
    command = [str(build / "tests/bench/malloc_pairs")]
    costs = race({"native": command, "record": record(build) + command,
                  "heaptrack": ["heaptrack", "-o", "heaptrack.out"] + command}, runs)
    ratio = costs["record"].wall / costs["heaptrack"].wall
    print_row(*(f"{cost.wall:.2f}" for cost in costs.values()), f"{ratio:.2f}",
              verdict(ratio <= 0.25))


def memory(build: Path, _runs: int) -> None:
    print_heading("The collector's peak memory and the profile's size as a run gets longer.",
                  "malloc/free pairs", "Collector, MB", "Profile, KB")
    for pairs in (5_000_000, 50_000_000):
        # The shell's parent is the collector.
        script = f'"$0" {pairs} >/dev/null; grep VmHWM /proc/$PPID/status'
        line = subprocess.run(
            record(build) + ["sh", "-c", script, str(build / "tests/bench/malloc_pairs")],
            check=True, capture_output=True, text=True).stdout
        print_row(f"{pairs:,}", int(line.split()[1]) // 1024,
                  Path("cacheblame.db").stat().st_size // 1024)
