"""`cacheblame predict` against the simulator, for caches that the measured run did not have."""

import json
import random
import subprocess
from pathlib import Path
from typing import Dict, List

from timing import print_heading, print_row, run, verdict
from workloads import QUERY

MEASURED = "L1=16K:4:64,L2=512K:8:64,L3=4M:16:64"
HIERARCHIES = [{"L1": "32K:8", "L2": "256K:8", "L3": "8M:16"}, {"L1": "48K:12", "L2": "1M:16"}]
MODELS = ["binomial", "density"]
GOAL = 0.05

COUNT_WORDS = 'for (split) { $n{$_}++ } END { print "$_ $n{$_}\\n" for sort keys %n }'
COMMANDS = {
    "bzip2": ["bzip2", "-9", "-c", "small.txt"],
    "xz": ["xz", "-6", "-T1", "-c", "small.txt"],
    "sqlite3": ["sqlite3", ":memory:", ".read small.sql"],
    "minisat": ["minisat", "-verb=0", "small.cnf"],
    "perl": ["env", "PERL_HASH_SEED=1", "perl", "-ne", COUNT_WORDS, "small.txt"],
}


def write_small_inputs() -> None:
    Path("small.txt").write_text(Path("words.txt").read_text()[:400_000])
    Path("small.sql").write_text(QUERY.replace("300000", "40000"))
    rng = random.Random(1)
    variables, clauses = 15_000, 45_000
    lines = [" ".join(str(rng.choice((-1, 1)) * rng.randint(1, variables)) for _ in range(3))
             + " 0\n" for _ in range(clauses)]
    Path("small.cnf").write_text(f"p cnf {variables} {clauses}\n" + "".join(lines))


def spec_of(hierarchy: Dict[str, str]) -> str:
    return ",".join(f"{name}={shape}:64" for name, shape in hierarchy.items())


def misses(cacheblame: str, hierarchy: Dict[str, str]) -> List[int]:
    report = subprocess.run([cacheblame, "report", "--format", "json"], check=True,
                            capture_output=True).stdout
    return [json.loads(report)["levels"][name]["misses"] for name in hierarchy]


def accuracy(build: Path, _runs: int) -> None:
    cacheblame = str(build / "cacheblame")
    write_small_inputs()
    print_heading(f"Error of the predicted misses, from one run with {MEASURED}. Goal: within "
                  f"{GOAL:.0%}.", "Program", "Model",
                  *(f"{name} {shape}" for levels in HIERARCHIES for name, shape in levels.items()))
    errors: Dict[str, List[float]] = {model: [] for model in MODELS}
    for name, command in COMMANDS.items():
        run([cacheblame, "sim", "-q", "--reuse", "--cache", MEASURED, "-o", "reuse.db", "--",
             *command])
        rows: Dict[str, List[float]] = {model: [] for model in MODELS}
        for hierarchy in HIERARCHIES:
            options = ["-q", "--cache", spec_of(hierarchy)]
            run([cacheblame, "sim", *options, "--", *command])
            simulated = misses(cacheblame, hierarchy)
            for model in MODELS:
                run([cacheblame, "predict", *options, "--model", model, "reuse.db"])
                rows[model] += [predicted / truth - 1 for predicted, truth
                                in zip(misses(cacheblame, hierarchy), simulated)]
        for model, row in rows.items():
            print_row(name, model, *(f"{error:+.1%}" for error in row))
            errors[model] += map(abs, row)
    print()
    for model, cells in errors.items():
        print(f"{model}: {sum(error <= GOAL for error in cells)} of {len(cells)} within the goal, "
              f"mean {sum(cells) / len(cells):.1%}, worst {max(cells):.1%}: "
              f"{verdict(max(cells) <= GOAL)}")
