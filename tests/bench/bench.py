"""Runs the benchmarks and prints their tables as Markdown."""

import argparse
import functools
import os
import shlex
import tempfile
from pathlib import Path

import bench_atc
import bench_bursts
import bench_html
import bench_predict
import bench_prsd
import bench_psnap
import bench_record
import bench_scale
import bench_sim
import bench_size
from workloads import write_inputs

BENCHMARKS = {
    "overhead": bench_record.overhead,
    "allocations": bench_record.allocations,
    "allocation-patterns": bench_record.patterns,
    "memory": bench_record.memory,
    "bursts": bench_bursts.accuracy,
    "bursts-busy": bench_bursts.accuracy_when_busy,
    "scale": bench_scale.scale,
    "sim": bench_sim.beside_cachegrind,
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
                        help="how often to run each command; a ninth of that for sim")
    sim = parser.add_argument_group("options of the benchmarks of sim and bursts")
    sim.add_argument("--command", action="append", default=[], type=shlex.split,
                     help="also measure this command, in the current folder; may be repeated")
    sim.add_argument("--only", action="append", default=[], metavar="PROGRAM",
                     help="measure only the row of this name; may be repeated")
    sim.add_argument("--valgrind", action="store_true",
                     help="add a column for sim --tracer valgrind")
    parser.add_argument("names", nargs="*", metavar="BENCHMARK", help=", ".join(BENCHMARKS))
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {name}; there are {', '.join(BENCHMARKS)}")
    if [] in arguments.command:
        parser.error("a --command is empty")
    choices = bench_sim.Choices(arguments.command, Path.cwd(), arguments.only, arguments.valgrind)
    benchmarks = {**BENCHMARKS, **{name: functools.partial(BENCHMARKS[name], choices=choices)
                                   for name in ("sim", "bursts", "bursts-busy")}}
    build = arguments.build.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs(Path(folder))
        for name in arguments.names or BENCHMARKS:
            benchmarks[name](build, arguments.runs)


if __name__ == "__main__":
    main()
