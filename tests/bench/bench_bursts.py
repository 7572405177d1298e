"""Sets the estimates of bursts beside the exact simulator, known answers and the native time."""

import contextlib
import json
import shutil
import statistics
import subprocess
from pathlib import Path
from typing import Any, Dict, Iterator, List, Sequence

from bench_sim import Choices
from timing import print_heading, print_row, race, run, verdict
from workloads import LONGER_COMMANDS

MAIN_SHARE = 0.05
WALKS = ("sweep", "gather", "chase")
SIZES = {"fits L1": 16, "fits L2": 128, "fits L3": 2048, "memory": 524288}


def report(build: Path, profile: Path) -> Dict[str, Any]:
    return json.loads(subprocess.check_output(
        [build / "cacheblame", "report", "--format=json", "--level=L1", "--top=1000", profile]))


def levels_by_object(found: Dict[str, Any]) -> Dict[Any, Dict[str, Any]]:
    return {(row["name"], row["site"], row["kind"]): row for row in found["rows"]}


def compare(build: Path, name: str, command: Sequence[str], folder: Path, runs: int,
            errors: List[float]) -> List[bool]:
    """Prints a row, adds to the errors, and returns whether each interval held the truth."""
    exact_path, path = Path("exact.db").absolute(), Path("bursts.db").absolute()
    run([f"{build}/cacheblame", "sim", "-q", "-o", str(exact_path), "--", *command], folder=folder)
    exact = report(build, exact_path)
    main = {key: row["share"] for key, row in levels_by_object(exact).items()
            if row["share"] >= MAIN_SHARE}
    record = [f"{build}/cacheblame", "record", "-q", "--source=bursts", "-o", str(path), "--"]
    held, own_errors, totals, bursts, walls, cpus, natives = [], [], [], [], [], [], []
    for _ in range(runs):
        costs = race({"native": command, "record": [*record, *command]}, 1, folder=folder)
        natives.append(costs["native"].wall)
        walls.append(costs["record"].wall / costs["native"].wall)
        cpus.append(costs["record"].cpu / costs["native"].cpu)
        found = report(build, path)
        rows = levels_by_object(found)
        for key, share in main.items():
            row = rows.get(key, {"share": 0, "share_low": 0, "share_high": 0})
            own_errors.append(100 * abs(row["share"] - share))
            held.append((row["share_low"] or 0) <= share <= (row["share_high"] or 0))
        totals.append(found["total"] / exact["total"])
        bursts.append(found["bursts"])
    errors += own_errors
    median = statistics.median
    print_row(name, f"{median(natives):.1f} s", median(bursts), f"{median(own_errors):.1f}",
              f"{max(own_errors):.1f}", f"{sum(held)} of {len(held)}", f"{median(totals):.2f}",
              f"{median(walls):.2f}", f"{median(cpus):.2f}")
    return held


def beside_sim(build: Path, runs: int, choices: Choices) -> None:
    print_heading("Bursts beside sim: errors of L1 shares in points, and the rest as ratios",
                  "program", "native", "bursts", "median error", "worst", "intervals that hold",
                  "L1 total", "wall", "CPU")
    programs = [(name, command, Path.cwd()) for name, command in LONGER_COMMANDS.items()
                if shutil.which(command[0])]
    programs += [(Path(command[0]).name, command, choices.folder) for command in choices.commands]
    errors: List[float] = []
    held = [holds for name, command, folder in programs if name in (choices.only or [name])
            for holds in compare(build, name, command, folder, runs, errors)]
    print(f"\nMedian error {statistics.median(errors):.1f} points: "
          f"{verdict(statistics.median(errors) <= 1)}. Worst {max(errors):.1f}: "
          f"{verdict(max(errors) <= 3)}. {sum(held)} of {len(held)} intervals hold: "
          f"{verdict(sum(held) >= 0.9 * len(held))}.")


def known_answers(build: Path) -> None:
    print_heading("The percent of the L1 misses that also miss L2 and L3",
                  "array", *WALKS)
    for title, kilobytes in SIZES.items():
        cells = []
        for walk in WALKS:
            run([f"{build}/cacheblame", "record", "-q", "--source=bursts", "-o", "known.db", "--",
                 f"{build}/tests/bench/levels", walk, str(kilobytes),
                 "2000" if title == "memory" else "400"])
            [row] = [row for row in report(build, Path("known.db"))["rows"]
                     if row["name"] == "lines"]
            misses = {level: counts["misses"] for level, counts in row["levels"].items()}
            cells.append(f"{misses['L1']:,} L1 misses" if title == "fits L1" else
                         " / ".join(f"{100 * misses[level] / misses['L1']:.0f}"
                                    if level in misses else "-" for level in ("L2", "L3")))
        print_row(title, *cells)


@contextlib.contextmanager
def neighbour(build: Path) -> Iterator[None]:
    with subprocess.Popen([f"{build}/tests/bench/levels", "gather", "16384",
                           "100000000"]) as process:
        try:
            yield
        finally:
            process.kill()


def accuracy(build: Path, runs: int, choices: Choices) -> None:
    beside_sim(build, runs, choices)
    known_answers(build)


def accuracy_when_busy(build: Path, runs: int, choices: Choices) -> None:
    with neighbour(build):
        accuracy(build, runs, choices)
