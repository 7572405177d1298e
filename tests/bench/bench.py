"""Runs the benchmarks and prints their tables as Markdown."""

import argparse
import functools
import os
import shlex
import tempfile
from pathlib import Path

import bench_advice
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
import bench_time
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
    "advice": bench_advice.savings,
    "predict": bench_predict.accuracy,
    "size": bench_size.accuracy,
    "html": bench_html.opening,
    "time": functools.partial(bench_time.measure, list(bench_time.PARTS)),
}
TIME_PARTS = {part: functools.partial(bench_time.measure, [part]) for part in bench_time.PARTS}


def absolute(path: str) -> Path:
    return Path(path).resolve()


def existing(path: str) -> Path:
    if not Path(path).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {path}")
    return absolute(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the build folder")
    parser.add_argument("--runs", type=int, default=9,
                        help="how often to run each command; a ninth of that for sim")
    sim = parser.add_argument_group("options of the benchmarks of sim, bursts and time")
    sim.add_argument("--command", action="append", default=[], type=shlex.split,
                     help="also measure this command, in the current folder; may be repeated")
    sim.add_argument("--only", action="append", default=[], metavar="PROGRAM",
                     help="measure only the row of this name; may be repeated")
    sim.add_argument("--valgrind", action="store_true",
                     help="add a column for sim --tracer valgrind")
    time = parser.add_argument_group("options of the benchmarks of time")
    time.add_argument("--machine", type=existing, metavar="FILE",
                      help="this host's description, in place of running `cacheblame machine`")
    time.add_argument("--pair", action="append", default=[], nargs=2, type=shlex.split,
                      metavar=("COMMAND", "FIXED"),
                      help="also measure the speed-up of this fix; may be repeated")
    time.add_argument("--baseline", type=existing, metavar="CACHEBLAME",
                      help="a build without the time model, for time-cost")
    time.add_argument("--profiles", type=absolute, metavar="FOLDER", help="keep the profiles here")
    benchmarks = {**BENCHMARKS, **TIME_PARTS}
    parser.add_argument("names", nargs="*", metavar="BENCHMARK", help=", ".join(benchmarks))
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(benchmarks):
        parser.error(f"there is no benchmark {name}; there are {', '.join(benchmarks)}")
    if [] in arguments.command:
        parser.error("a --command is empty")
    if any([] in pair for pair in arguments.pair):
        parser.error("a command of a --pair is empty")
    choices = bench_sim.Choices(arguments.command, Path.cwd(), arguments.only, arguments.valgrind)
    own = bench_time.TimeChoices(arguments.machine, arguments.pair, arguments.baseline,
                                 arguments.profiles)
    for name in "sim", "bursts", "bursts-busy":
        benchmarks[name] = functools.partial(benchmarks[name], choices=choices)
    for name in "time", *TIME_PARTS:
        benchmarks[name] = functools.partial(benchmarks[name], choices=choices, own=own)
    names = arguments.names or list(BENCHMARKS)
    build = arguments.build.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if set(names) - bench_time.WITHOUT_INPUTS:
            write_inputs(Path(folder))
        for name in names:
            benchmarks[name](build, arguments.runs)


if __name__ == "__main__":
    main()
