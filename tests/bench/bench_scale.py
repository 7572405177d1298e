"""Time and memory at ten times the live blocks, the threads and the length of a run."""

import re
import subprocess
import time
from pathlib import Path
from typing import List, Tuple

from timing import print_heading, print_row, run

# Pairs of blocks, threads and rounds, in which one grows tenfold.
SIZES = {
    "record": [(1_000_000, 1, 2), (10_000_000, 1, 2), (1_000_000, 100, 2), (1_000_000, 1000, 2),
               (100_000, 1, 100), (100_000, 1, 1000)],
    "sim": [(100_000, 1, 2), (1_000_000, 1, 2), (100_000, 100, 2), (100_000, 1000, 2),
            (10_000, 1, 100), (10_000, 1, 1000)],
}


def watch(command: List[str]) -> Tuple[float, int]:
    """Wall seconds, and the peak memory in MB of the process alone, without its children."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.005)
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, peak // 1024


def scale(build: Path, _runs: int) -> None:
    print_heading("One run at each size. Times are wall seconds.", "Command", "Live blocks",
                  "Threads", "Rounds", "Native", "Profiled", "Collector, MB", "Profile, KB",
                  "report")
    cacheblame = str(build / "cacheblame")
    for command, sizes in SIZES.items():
        options = ["--cache", "generic"] if command == "sim" else []
        for size in sizes:
            program = [str(build / "tests/bench/scale"), *map(str, size)]
            native = run(program).wall
            profiled, memory = watch([cacheblame, command, "-q", *options, "--", *program])
            print_row(command, *(f"{number:,}" for number in size), f"{native:.2f}",
                      f"{profiled:.2f}", memory, Path("cacheblame.db").stat().st_size // 1024,
                      f"{run([cacheblame, 'report']).wall:.2f}")
