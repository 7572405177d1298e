"""The atc codecs on cache-filtered traces: beside general compressors, and lossy beside exact."""

import json
import os
import statistics
import subprocess
from pathlib import Path
from typing import Any, Dict, List, Sequence, Tuple

from compressors import PEERS, Result, describe, measure, measure_peers
from timing import print_heading, print_row, run, verdict
from workloads import COMMANDS

ADDRESSES = 5_000_000
# xz and zstd are too slow for more.
FEW_ADDRESSES = 200_000
LINE = 64
SWEEP = "L2=128K/512K/2M/8M/32M:16:64"
COUNT_WORDS = ["perl", "-ne", "$count{$_}++ for split", "words.txt"]


def numerics(build: Path, code: str, rounds: int) -> List[str]:
    return [str(build / "tests" / "bench" / "numerics"), code, str(rounds)]


def record(build: Path, path: str, command: Sequence[str], *options: str) -> None:
    run([str(build / "cacheblame"), "trace", "record", "--codec", "atc", "-o", path, *options,
         "--", *command])


def ask(build: Path, *arguments: str) -> Any:
    return json.loads(subprocess.run([build / "cacheblame", *arguments, "--format", "json"],
                                     check=True, capture_output=True).stdout)


def line_numbers(build: Path, count: int) -> Path:
    """The first misses of run.trace, as the numbers of their lines: the paper's format."""
    path = Path("lines.bin")
    run([str(build / "cacheblame"), "trace", "unpack", "run.trace", str(path)])
    with open(path, "rb") as file:
        addresses = memoryview(bytearray(file.read(8 * count))).cast("Q")
    for i, address in enumerate(addresses):
        addresses[i] = address // LINE
    path.write_bytes(addresses)
    return path


def pack(build: Path, path: Path) -> Result:
    trace = [str(build / "cacheblame"), "trace"]
    return measure(trace + ["pack", "-", "-"], trace + ["unpack", "-", "-"], path)


def lossless(build: Path, _runs: int) -> None:
    packaged = {
        "bzip2": (["bzip2", "-9", "-c", "short.txt"], "1G"),
        "xz": (COMMANDS["xz"], "350M"),
        "sqlite3": (COMMANDS["sqlite3"], "500M"),
        "minisat": (COMMANDS["minisat"], "300M"),
        "perl": (COUNT_WORDS, "450M"),
    }
    own = {code: (numerics(build, code, rounds), "1G")
           for code, rounds in {"stencil": 8, "multiply": 5, "sparse": 5, "fourier": 4}.items()}
    print_heading("Bits per address (and millions of addresses a second, in and out) for the "
                  "lines that miss a 32K cache. Goal: half of bzip2's mean.",
                  "Program", "Addresses", "`trace pack`", "`bzip2 -9`", "Ratio")
    bzip2 = PEERS["bzip2 -9"]
    ours: Dict[str, float] = {}
    theirs: Dict[str, float] = {}
    beginnings = {}
    for name, (command, limit) in {**packaged, **own}.items():
        record(build, "run.trace", command, "--limit", limit)
        path = line_numbers(build, ADDRESSES)
        count = path.stat().st_size // 8
        results = pack(build, path), measure(bzip2, bzip2 + ["-d"], path)
        ours[name], theirs[name] = (8 * result.size / count for result in results)
        print_row(name, f"{count:,}", *(describe(result, count) for result in results),
                  f"{ours[name] / theirs[name]:.2f}")
        os.truncate(path, 8 * FEW_ADDRESSES)
        beginnings[name] = [pack(build, path), *measure_peers(path).values()]
    for label, names in {"packaged": packaged, "array codes": own, "all": ours}.items():
        mean, peer = (statistics.mean(bits[name] for name in names) for bits in (ours, theirs))
        print_row(f"mean of {label}", "", f"{mean:.2f}", f"{peer:.2f}", f"{mean / peer:.2f}")
    print_row("goal", "", "", "", verdict(mean <= peer / 2))

    print_heading(f"The same for the first {FEW_ADDRESSES:,} addresses.", "Program",
                  "`trace pack`", *(f"`{name}`" for name in PEERS))
    for name, row in beginnings.items():
        print_row(name, *(describe(result, FEW_ADDRESSES) for result in row))


def sweep(build: Path, path: str) -> Tuple[int, List[float]]:
    """The count of addresses, and each cache's miss ratio in per cent."""
    result = ask(build, "sim", "--trace", path, "--sweep", SWEEP, "-o", f"{path}.db")
    return result["accesses"], [100 * row["levels"]["L2"]["miss_ratio"] for row in result["rows"]]


def shares(build: Path, path: str) -> Dict[str, float]:
    """Of the misses in the sweep's first cache."""
    rows = ask(build, "report", "--level", "L2", f"{path}-1.db")["rows"]
    return {f"{row['name']} {row['site']}": 100 * row["share"] for row in rows}


def compare_lossy(build: Path, name: str, command: Sequence[str]) -> bool:
    record(build, "exact", command)
    record(build, "lossy", command, "--lossy")
    (count, ratios), (_, rough_ratios) = sweep(build, "exact"), sweep(build, "lossy")
    bits = [8 * os.path.getsize(path) / count for path in ("exact", "lossy")]
    error = max(abs(a - b) for a, b in zip(ratios, rough_ratios))
    right, rough = shares(build, "exact"), shares(build, "lossy")
    object_error = max(abs(right.get(key, 0) - rough.get(key, 0)) for key in {*right, *rough})
    print_row(name, f"{count:,}", *(f"{value:.3g}" for value in bits),
              f"{bits[0] / bits[1]:.1f}", f"{error:.2f}", f"{object_error:.2f}")
    return bool(bits[0] >= 4 * bits[1] and error <= 2)


def lossy(build: Path, _runs: int) -> None:
    print_heading("Bits per address, and the greatest errors in points: of the miss ratio from "
                  "128K to 32M, and of an object's share at 128K. Goals: 4 times smaller, with "
                  "miss ratios within 2 points.",
                  "Program", "Addresses", "Exact", "`--lossy`", "Times smaller", "Miss ratio",
                  "Share")
    steady = {"sparse": numerics(build, "sparse", 30), "fourier": numerics(build, "fourier", 20),
              "bzip2": COMMANDS["bzip2"]}
    met = [name for name, command in steady.items() if compare_lossy(build, name, command)]
    print_row("goal", *[""] * 5, f"{verdict(len(met) == len(steady))}: {len(met)} of {len(steady)}")
