"""The psnap codec: hit rates beside the live run's, and size as the run grows."""

import json
import statistics
import subprocess
from pathlib import Path
from typing import Dict, List, Sequence

from bench_prsd import (IRREGULAR, NARROW, NEST_SAMPLE, TRACE, WIDE, recode, recording, simulating,
                        write_small_inputs)
from compressors import PEERS, describe, measure_peers
from timing import print_heading, print_row, run, verdict

SPEC = "L1=32K:8:64,L2=256K:8:64"
PSNAP = "--codec", "psnap"


def array_codes(build: Path) -> Dict[str, List[str]]:
    nests, numerics = f"{build}/tests/bench/nests", f"{build}/tests/bench/numerics"
    return {"matrix product": [nests, "multiply", "1"], "3D stencil": [nests, "stencil", "1"],
            "5 by 5 blocks": [nests, "blocks", "1"], "Fourier": [numerics, "fourier", "1"],
            "sparse product": [numerics, "sparse", "2"],
            **{name: [f"{build}/examples/{name}", length]
               for name, length in (("blur", "4"), ("bodies", "20000"), ("weather", "6"))}}


def hit_rates(build: Path, *subject: str) -> List[float]:
    """The percentage of all accesses that L1 serves, and that L1 and L2 do."""
    run(simulating(build, "--cache", SPEC, *subject))
    reports = [json.loads(subprocess.check_output(
        [f"{build}/cacheblame", "report", "--format", "json", "--level", level, "bench.db"]))
        for level in ("L1", "L2")]
    return [100 - 100 * report["total"] / report["accesses"] for report in reports]


def compare(build: Path, name: str, program: Sequence[str]) -> List[float]:
    run(recording(build, program, *PSNAP))
    live, replayed = hit_rates(build, "--", *program), hit_rates(build, "--trace", str(TRACE))
    errors = [abs(ours - real) for real, ours in zip(live, replayed)]
    print_row(name, TRACE.stat().st_size >> 10,
              *(f"{real:.2f}, {ours:.2f}" for real, ours in zip(live, replayed)))
    return errors


def accuracy(build: Path) -> None:
    print_heading(f"Hit rates in percent, live and replayed, with {SPEC}. Goal: within 0.8 point "
                  "on average for array codes.", "Program", "File, KB", "L1", "L1 or L2")
    errors = [compare(build, name, program) for name, program in array_codes(build).items()]
    means = [statistics.mean(level) for level in zip(*errors)]
    print_row("mean error", "", *(f"{mean:.2f} {verdict(mean <= 0.8)}" for mean in means))
    for name, program in IRREGULAR.items():
        compare(build, f"{name} (no array code)", program)


def growth(build: Path) -> None:
    print_heading("Bytes at one and ten times the length, and for the longer run bits per access "
                  f"(millions a second in, out). The peers have its last {NEST_SAMPLE:,} accesses.",
                  "Program", "Once", "Ten times", "psnap", *PEERS, "Flat")
    for name in "3D stencil", "Fourier", "sparse product":
        *program, times = array_codes(build)[name]
        sizes = []
        for factor in 1, 10:
            run(recording(build, [*program, str(max(int(times), 2) * factor)], *PSNAP))
            sizes.append(TRACE.stat().st_size)
        accesses, ours = recode(build)
        run(recording(build, [*program, times]))
        recode(build, recode(build).accesses - NEST_SAMPLE, WIDE, NARROW)
        print_row(name, *(f"{size:,}" for size in sizes), describe(ours, accesses),
                  *(describe(peer, NEST_SAMPLE) for peer in measure_peers(NARROW).values()),
                  verdict(sizes[1] <= sizes[0] * 1.05))


def profiles(build: Path, runs: int) -> None:
    write_small_inputs()
    accuracy(build)
    growth(build)
