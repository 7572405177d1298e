#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Times `report` on many profiles, which are copies of the given ones in turn.

Usage: bench_merge.py CACHEBLAME PROFILE...
"""
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import time
from typing import List

from timing import print_heading, print_row

COUNTS = 1, 100, 1000


def measure(cacheblame: str, folder: str, count: int) -> None:
    start = time.perf_counter()
    with subprocess.Popen([cacheblame, "report", folder], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit("report failed")
    size = sum(path.stat().st_size for path in pathlib.Path(folder).iterdir())
    print_row(count, f"{size / 2**20:.1f} MB", f"{time.perf_counter() - start:.2f} s",
              f"{usage.ru_utime + usage.ru_stime:.2f} s", f"{usage.ru_maxrss / 1024:.0f} MB")


def main(arguments: List[str]) -> None:
    if len(arguments) < 2:
        raise SystemExit(__doc__)
    cacheblame, *profiles = arguments
    print_heading("Merging", "profiles", "input", "time", "CPU time", "peak memory")
    with tempfile.TemporaryDirectory() as folder:
        for rank in range(max(COUNTS)):
            shutil.copy(profiles[rank % len(profiles)], f"{folder}/{rank}.db")
            if rank + 1 in COUNTS:
                measure(cacheblame, folder, rank + 1)


if __name__ == "__main__":
    main(sys.argv[1:])
