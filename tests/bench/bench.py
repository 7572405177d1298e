"""Runs the benchmarks and prints their tables as Markdown."""

import argparse
import os
import tempfile
from pathlib import Path

import bench_atc
import bench_html
import bench_predict
import bench_prsd
import bench_psnap
import bench_record
import bench_reuse
import bench_scale
import bench_sim
import bench_size
from workloads import write_inputs

BENCHMARKS = {
    "overhead": bench_record.overhead,
    "allocations": bench_record.allocations,
    "memory": bench_record.memory,
    "scale": bench_scale.scale,
    "sim": bench_sim.speed,
    "reuse": bench_reuse.speed,
    "reuse-memory": bench_reuse.memory,
    "prsd": bench_prsd.traces,
    "psnap": bench_psnap.profiles,
    "atc": bench_atc.lossless,
    "atc-lossy": bench_atc.lossy,
    "predict": bench_predict.accuracy,
    "size": bench_size.accuracy,
    "html": bench_html.opening,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the build folder")
    parser.add_argument("--runs", type=int, default=9,
                        help="how often to run each command; a third of that for sim")
    parser.add_argument("names", nargs="*", metavar="BENCHMARK", help=", ".join(BENCHMARKS))
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {name}; there are {', '.join(BENCHMARKS)}")
    build = arguments.build.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs(Path(folder))
        for name in arguments.names or BENCHMARKS:
            BENCHMARKS[name](build, arguments.runs)


if __name__ == "__main__":
    main()
