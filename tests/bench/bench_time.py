"""The time that `cacheblame sim` predicts, beside the time that programs take."""

import functools
import json
import math
import shlex
import statistics
import subprocess
from pathlib import Path
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

import inner_loop
from bench_sim import Choices
from timing import print_heading, print_row, race, run, verdict
from workloads import SHORTER_COMMANDS, nests

LOOP_SECONDS = 0.02
MEMORY_SECONDS = 0.04

LOOP_MEDIAN_ERROR = 0.1
LOOP_USUAL_ERROR = 0.25
MEMORY_MEDIAN_ERROR = 0.2
MEMORY_WORST_ERROR = 0.5
PROGRAM_MEDIAN_ERROR = 0.2
PROGRAM_WORST_FACTOR = 2
FIX_USUAL_ERROR = 0.3
LEAST_SPEEDUP = 1.2
MOST_ADDED_TIME = 0.2


class TimeChoices(NamedTuple):
    """What the command line asks of these benchmarks alone."""
    machine: Optional[Path]
    # Each has a command and its fixed twin.
    pairs: Sequence[Sequence[List[str]]]
    # A cacheblame without the time model.
    baseline: Optional[Path]
    # Where to keep the profiles.
    profiles: Optional[Path]


class Program(NamedTuple):
    name: str
    command: List[str]
    folder: Optional[Path] = None


class Bench:
    def __init__(self, build: Path, runs: int, choices: Choices, own: TimeChoices) -> None:
        self.build, self.runs, self.choices, self.own = build, runs, choices, own
        self.cacheblame = str(build / "cacheblame")
        self.kernels = build / "tests/bench/time_kernels"

    @functools.cached_property
    def machine(self) -> Path:
        if self.own.machine:
            return self.own.machine
        path = Path("machine.json").resolve()
        if not path.exists():
            run([self.cacheblame, "machine", "-o", str(path)], [0])
        return path

    @functools.cached_property
    def description(self) -> dict:
        return json.loads(self.machine.read_text(encoding="utf-8-sig"))

    def sim(self, profile: Path) -> List[str]:
        return [self.cacheblame, "sim", "-q", "--machine", str(self.machine), "-o", str(profile),
                "--"]

    def predict(self, program: Program) -> float:
        folder = self.own.profiles or Path.cwd()
        folder.mkdir(parents=True, exist_ok=True)
        profile = folder / f"{program.name.replace(' ', '_')}.db"
        run(self.sim(profile) + program.command, folder=program.folder)
        report = inner_loop.output(self.cacheblame, "report", "--format", "json", profile)
        return float(json.loads(report)["seconds"])

    def is_chosen(self, name: str) -> bool:
        return name in (self.choices.only or [name])

    def kernel_names(self, group: str) -> List[str]:
        return list(filter(self.is_chosen, inner_loop.output(self.kernels, group).split()))

    def programs(self) -> List[Program]:
        programs = [Program(*item) for item in {**SHORTER_COMMANDS, **nests(self.build)}.items()]
        programs += [Program(Path(command[0]).name, command, self.choices.folder)
                     for command in self.choices.commands]
        return [program for program in programs if self.is_chosen(program.name)]

    def pairs(self) -> List[Tuple[Program, Program]]:
        examples = [([str(twin)[:-len("_fixed")]], [str(twin)])
                    for twin in sorted((self.build / "examples").glob("*_fixed"))]
        named = [(Path(before[0]).name, before, after)
                 for before, after in [*examples, *self.own.pairs]]
        return [(Program(name, before, self.choices.folder),
                 Program(f"{name}_fixed", after, self.choices.folder))
                for name, before, after in named if self.is_chosen(name)]

    def time_kernels(self, names: Sequence[str], seconds: float,
                     trial: int) -> Dict[str, Tuple[int, List[float]]]:
        """The repeats that take about `seconds`, and the times of several runs of that many.

        The kernels take turns, so that a slow spell of the machine spoils one run of each.
        """
        def once(name: str, repeats: int) -> float:
            return float(inner_loop.output(self.kernels, name, repeats))

        repeats = {name: math.ceil(trial * seconds / once(name, trial)) for name in names}
        turns = [{name: once(name, repeats[name]) for name in names} for _ in range(self.runs)]
        return {name: (repeats[name], [turn[name] for turn in turns]) for name in names}

    def time_programs(self, programs: Sequence[Program]) -> Dict[str, List[float]]:
        """The CPU seconds of each run. The programs take turns, as the kernels do."""
        turns = [{program.name: run(program.command, folder=program.folder).cpu
                  for program in programs} for _ in range(self.runs)]
        return {program.name: [turn[program.name] for turn in turns] for program in programs}

    def predict_kernel(self, name: str, repeats: int) -> float:
        return self.predict(Program(name, [str(self.kernels), name, str(repeats)]))


def share_within(errors: Sequence[float], bound: float) -> float:
    return sum(abs(error) <= bound for error in errors) / len(errors)


def median_error(errors: Sequence[float]) -> float:
    return statistics.median(map(abs, errors))


def print_figure(title: str, figure: str, goal: str, met: bool) -> None:
    print(f"- {title}: {figure} (goal {goal}: {verdict(met)})", flush=True)


def print_median(errors: Sequence[float], goal: float) -> None:
    print()
    print_figure("Median error", f"{median_error(errors):.1%}", f"{goal:.0%}",
                 median_error(errors) <= goal)


def print_within(errors: Sequence[float], bound: float, goal: float) -> None:
    share = share_within(errors, bound)
    print_figure(f"Within {bound:.0%}", f"{round(share * len(errors))} of {len(errors)}",
                 f"{goal:.0%}", share >= goal)


def loops(bench: Bench, names: Sequence[str]) -> None:
    llvm_mca = inner_loop.newest_llvm_mca()
    if not llvm_mca:
        raise SystemExit("llvm-mca is missing; run scripts/install-packages bench")
    hertz = bench.description["ghz"] * 1e9
    print_heading(f"Loops that hit in L1: CPU milliseconds, the least of {bench.runs} runs. The "
                  f"peer is {llvm_mca}.",
                  "Loop", "Repeats", "Measured", "Predicted", "Error", "llvm-mca", "Error")
    ours, theirs = [], []
    for name, (repeats, times) in bench.time_kernels(names, LOOP_SECONDS, 500).items():
        measured, predicted = min(times), bench.predict_kernel(name, repeats)
        peer = repeats * inner_loop.cycles_per_repeat(llvm_mca, bench.kernels, name) / hertz
        ours.append(predicted / measured - 1)
        theirs.append(peer / measured - 1)
        print_row(name, repeats, f"{measured * 1e3:.1f}", f"{predicted * 1e3:.1f}",
                  f"{ours[-1]:+.0%}", f"{peer * 1e3:.1f}", f"{theirs[-1]:+.0%}")
    print_median(ours, LOOP_MEDIAN_ERROR)
    print_within(ours, LOOP_USUAL_ERROR, 0.9)
    within = [share_within(errors, LOOP_USUAL_ERROR) for errors in (ours, theirs)]
    print_figure("llvm-mca", f"median error {median_error(theirs):.1%}, "
                 f"{round(within[1] * len(theirs))} within {LOOP_USUAL_ERROR:.0%}", "to be better",
                 median_error(ours) < median_error(theirs) and within[0] >= within[1])


def memory(bench: Bench, names: Sequence[str]) -> None:
    print_heading(f"Loops that memory limits: CPU milliseconds, the median of {bench.runs} runs.",
                  "Loop", "Repeats", "Measured", "Range", "Predicted", "Error")
    errors = []
    for name, (repeats, times) in bench.time_kernels(names, MEMORY_SECONDS, 3).items():
        measured, predicted = statistics.median(times), bench.predict_kernel(name, repeats)
        errors.append(predicted / measured - 1)
        print_row(name, repeats, f"{measured * 1e3:.1f}",
                  f"{min(times) * 1e3:.0f} to {max(times) * 1e3:.0f}", f"{predicted * 1e3:.1f}",
                  f"{errors[-1]:+.0%}")
    print_median(errors, MEMORY_MEDIAN_ERROR)
    worst = max(map(abs, errors))
    print_figure("Worst", f"{worst:.0%}", f"{MEMORY_WORST_ERROR:.0%}", worst <= MEMORY_WORST_ERROR)


def whole_programs(bench: Bench, programs: Sequence[Program]) -> None:
    print_heading(f"Whole programs: CPU seconds, the least of {bench.runs} runs.",
                  "Program", "Measured", "Slowest run", "Predicted", "Error")
    ratios = []
    for program, times in zip(programs, bench.time_programs(programs).values()):
        predicted = bench.predict(program)
        ratios.append(predicted / min(times))
        print_row(program.name, f"{min(times):.3f}", f"{max(times):.3f}", f"{predicted:.3f}",
                  f"{ratios[-1] - 1:+.0%}")
    print_median([ratio - 1 for ratio in ratios], PROGRAM_MEDIAN_ERROR)
    worst = max(max(ratios), 1 / min(ratios))
    print_figure("Worst factor", f"{worst:.2f}", str(PROGRAM_WORST_FACTOR),
                 worst <= PROGRAM_WORST_FACTOR)


def fixes(bench: Bench, pairs: Sequence[Tuple[Program, Program]]) -> None:
    print_heading(f"Fixes: CPU seconds before and after, the least of {bench.runs} runs.",
                  "Program", "Measured", "Predicted", "Measured speed-up", "Predicted speed-up",
                  "Error")
    runs = bench.time_programs([program for pair in pairs for program in pair])
    speedups = []
    for pair in pairs:
        times = [min(runs[program.name]) for program in pair], list(map(bench.predict, pair))
        measured, predicted = (before / after for before, after in times)
        speedups.append((measured, predicted))
        print_row(pair[0].name, *(f"{before:.3f}, {after:.3f}" for before, after in times),
                  f"{measured:.2f}", f"{predicted:.2f}", f"{predicted / measured - 1:+.0%}")
    right = sum((measured > 1) == (predicted > 1) for measured, predicted in speedups)
    least = min(measured for measured, _ in speedups)
    print()
    print_figure("Right direction", f"{right} of {len(pairs)}", "all", right == len(pairs))
    print_within([predicted / measured - 1 for measured, predicted in speedups],
                 FIX_USUAL_ERROR, 0.8)
    print_figure("Least measured speed-up", f"{least:.2f}", str(LEAST_SPEEDUP),
                 least >= LEAST_SPEEDUP)


def cost(bench: Bench, programs: Sequence[Program]) -> None:
    if not bench.own.baseline:
        print("\nWhat the time model adds to `sim` was not measured: that needs --baseline.")
        return
    profile = Path("cost.db").resolve()
    starts = {"without": [str(bench.own.baseline), "sim", "-q", "--cache",
                          bench.description["cache"], "-o", str(profile), "--"],
              "with": bench.sim(profile)}
    print_heading("Seconds of `sim` without the time model and with it.", "Program",
                  "Wall", "Added", "CPU", "Added")
    ratios = []
    for program in programs:
        costs = race({name: start + program.command for name, start in starts.items()},
                     max(bench.runs // 9, 1), folder=program.folder)
        old, new = costs["without"], costs["with"]
        ratios.append((new.wall / old.wall, new.cpu / old.cpu))
        print_row(program.name, f"{old.wall:.2f}, {new.wall:.2f}", f"{ratios[-1][0] - 1:+.0%}",
                  f"{old.cpu:.2f}, {new.cpu:.2f}", f"{ratios[-1][1] - 1:+.0%}")
    print()
    for title, column in zip(("wall", "CPU"), zip(*ratios)):
        added = statistics.geometric_mean(column) - 1
        print_figure(f"Added {title} time, as a geometric mean", f"{added:+.0%}",
                     f"{MOST_ADDED_TIME:.0%}", added <= MOST_ADDED_TIME)


# For each part, what finds its cases and what measures them.
PARTS: Dict[str, Tuple[Callable, Callable]] = {
    "time-loops": (lambda bench: bench.kernel_names("hitting"), loops),
    "time-memory": (lambda bench: bench.kernel_names("missing"), memory),
    "time-programs": (Bench.programs, whole_programs),
    "time-fixes": (Bench.pairs, fixes),
    "time-cost": (Bench.programs, cost),
}
WITHOUT_INPUTS = {"time-loops", "time-memory", "time-fixes"}


def measure(parts: Sequence[str], build: Path, runs: int, choices: Choices,
            own: TimeChoices) -> None:
    bench = Bench(build, runs, choices, own)
    cases = {part: PARTS[part][0](bench) for part in parts}
    if not any(cases.values()):
        raise SystemExit(f"{', '.join(parts)}: there is no row {' or '.join(choices.only)}")
    try:
        for part in filter(cases.get, parts):
            PARTS[part][1](bench, cases[part])
    except subprocess.CalledProcessError as error:
        raise SystemExit(f"{shlex.join(error.cmd)} failed:\n{error.stderr}") from error
