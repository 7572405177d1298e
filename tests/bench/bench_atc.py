"""The atc codecs on cache-filtered traces: beside general compressors, and lossy beside exact."""

import json
import os
import statistics
import subprocess
from array import array
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Dict, List, Sequence, Tuple

from compressors import PEERS, Result, describe, measure, measure_peers
from timing import print_heading, print_row, run, verdict
from workloads import COMMANDS

ADDRESSES = 5_000_000
# xz and zstd are too slow for more.
FEW_ADDRESSES = 100_000
# Speeds are by CPU time, so programs can be measured side by side.
WORKERS = 2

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


def line_numbers(build: Path, name: str, count: int) -> Path:
    """The first misses of a trace, as the numbers of their lines: the paper's format."""
    with subprocess.Popen([build / "cacheblame", "trace", "unpack", f"{name}.trace", "-"],
                          stdout=subprocess.PIPE) as process:
        assert process.stdout
        addresses = array("Q", process.stdout.read(8 * count))
        process.terminate()
    path = Path(f"{name}.lines")
    path.write_bytes(array("Q", (address // LINE for address in addresses)))
    return path


def pack(build: Path, path: Path) -> Result:
    trace = [str(build / "cacheblame"), "trace"]
    return measure(trace + ["pack", "-", "-"], trace + ["unpack", "-", "-"], path)


def compare_lossless(build: Path, name: str, command: Sequence[str],
                     limit: str) -> Tuple[int, List[Result], List[Result]]:
    """The count of addresses, the results beside bzip2, and those for the first few beside all."""
    record(build, f"{name}.trace", command, "--limit", limit)
    path = line_numbers(build, name, ADDRESSES)
    count, bzip2 = path.stat().st_size // 8, PEERS["bzip2 -9"]
    results = [pack(build, path), measure(bzip2, bzip2 + ["-d"], path)]
    os.truncate(path, 8 * FEW_ADDRESSES)
    return count, results, [pack(build, path), *measure_peers(path).values()]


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
    ours: Dict[str, float] = {}
    theirs: Dict[str, float] = {}
    beginnings = {}
    with ThreadPoolExecutor(WORKERS) as pool:
        jobs = {name: pool.submit(compare_lossless, build, name, *program)
                for name, program in {**packaged, **own}.items()}
        for name, job in jobs.items():
            count, results, beginnings[name] = job.result()
            ours[name], theirs[name] = (8 * result.size / count for result in results)
            print_row(name, f"{count:,}", *(describe(result, count) for result in results),
                      f"{ours[name] / theirs[name]:.2f}")
    for label, names in {"packaged": packaged, "array codes": own, "all": ours}.items():
        mean, peer = (statistics.mean(bits[name] for name in names) for bits in (ours, theirs))
        print_row(f"mean of {label}", "", f"{mean:.2f}", f"{peer:.2f}", f"{mean / peer:.2f}")
    print_row("goal", "", "", "", verdict(mean <= peer / 2))

    print_heading(f"The same for the first {FEW_ADDRESSES:,} addresses only, since xz and zstd "
                  "are slow.", "Program", "`trace pack`",
                  *(f"`{name}`" for name in PEERS))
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


def compare_lossy(build: Path, name: str, command: Sequence[str]) -> Tuple[bool, List[str]]:
    """Whether the goals are met, and the row."""
    paths = f"{name}-exact", f"{name}-lossy"
    record(build, paths[0], command)
    record(build, paths[1], command, "--lossy")
    (count, ratios), (_, rough_ratios) = (sweep(build, path) for path in paths)
    bits = [8 * os.path.getsize(path) / count for path in paths]
    error = max(abs(a - b) for a, b in zip(ratios, rough_ratios))
    right, rough = (shares(build, path) for path in paths)
    object_error = max(abs(right.get(key, 0) - rough.get(key, 0)) for key in {*right, *rough})
    row = [name, f"{count:,}", *(f"{value:.3g}" for value in bits),
           f"{bits[0] / bits[1]:.1f}", f"{error:.2f}", f"{object_error:.2f}"]
    return bits[0] >= 4 * bits[1] and error <= 2, row


def lossy(build: Path, _runs: int) -> None:
    print_heading("Bits per address, and the greatest errors in points: of the miss ratio from "
                  "128K to 32M, and of an object's share at 128K. Goals: 4 times smaller, with "
                  "miss ratios within 2 points.",
                  "Program", "Addresses", "Exact", "`--lossy`", "Times smaller", "Miss ratio",
                  "Share")
    steady = {"bzip2": ["bzip2", "-9", "-c", "words.txt"], "sparse": numerics(build, "sparse", 30),
              "fourier": numerics(build, "fourier", 20)}
    met = 0
    with ThreadPoolExecutor(WORKERS) as pool:
        for good, row in pool.map(lambda item: compare_lossy(build, *item), steady.items()):
            print_row(*row)
            met += good
    print_row("goal", *[""] * 5, f"{verdict(met == len(steady))}: {met} of {len(steady)}")
