"""How long the HTML report of 10,000 objects takes to write and to open."""

import os
import shutil
import subprocess
from pathlib import Path

from timing import print_heading, print_row, race, verdict

TESTS = Path(__file__).resolve().parent.parent / "html"


def opening(build: Path, runs: int) -> None:
    chromium = shutil.which("chromium")
    if not chromium or not (TESTS.parents[1] / "node_modules").exists():
        print("\nThe benchmark html needs the browser and the packages that scripts/test installs.")
        return
    command = str(build / "cacheblame")
    subprocess.run(["cc", "-g", "-o", "many", TESTS / "many.c"], check=True)
    subprocess.run([command, "sim", "-q", "--detail", "--cache",
                    "L1=32K:8:64,L2=256K:8:64,L3=512K:16:64", "./many"], check=True)
    writing = race({"html": [command, "report", "-o", "many.html"]}, runs)["html"].wall
    seconds = float(subprocess.check_output(
        ["node", TESTS / "time_opening.js", chromium, "many.html", str(runs)]))
    print_heading("The HTML report of 10,000 objects, in seconds. Goal: it opens within 2.",
                  "Size", "Writing", "Opening", "Goal")
    print_row(f"{os.path.getsize('many.html') / 2**20:.1f} MB", f"{writing:.2f}", f"{seconds:.2f}",
              verdict(seconds <= 2))
