"""Runs rival commands in turns, so that a machine's changing speed hits all of them alike."""

import os
import statistics
import subprocess
import time
from typing import Dict, List, NamedTuple, Sequence

from workloads import GOOD_STATUSES


class Cost(NamedTuple):
    wall: float
    cpu: float


def run(command: Sequence[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in GOOD_STATUSES:
        raise SystemExit(f"{' '.join(command)} failed:\n{errors.decode(errors='replace')}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime)


def race(commands: Dict[str, Sequence[str]], runs: int) -> Dict[str, Cost]:
    """The median cost of each command. Every other round goes backwards."""
    costs: Dict[str, List[Cost]] = {name: [] for name in commands}
    for turn in range(runs):
        for name in list(commands)[::-1 if turn % 2 else 1]:
            costs[name].append(run(commands[name]))
    return {name: Cost(statistics.median(cost.wall for cost in taken),
                       statistics.median(cost.cpu for cost in taken))
            for name, taken in costs.items()}


def print_row(*cells: object) -> None:
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print("|" + "---|" * len(columns))


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
