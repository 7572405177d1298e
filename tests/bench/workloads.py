"""Packaged programs and loop nests to measure, and seeded inputs for them."""

import random
import string
from pathlib import Path
from typing import Dict, List

QUERY = """
create table t(k integer primary key, v);
with recursive c(i) as (select 1 union all select i + 1 from c where i < 300000)
insert into t select i * 2654435761 % 4294967296, i from c;
create index x on t(v);
select sum(a.v) from t a join t b on a.v = b.v;
"""

COMMANDS = {
    "bzip2": ["bzip2", "-9", "-c", "words.txt"],
    "xz": ["xz", "-6", "-T1", "-c", "short.txt"],
    "sqlite3": ["sqlite3", ":memory:", ".read query.sql"],
    "minisat": ["minisat", "-verb=0", "random.cnf"],
}

# For the benchmark of sim, which runs each many times slower: the longest two at half their size.
SHORTER_COMMANDS = {
    **COMMANDS,
    "bzip2": ["bzip2", "-9", "-c", "half.txt"],
    "sqlite3": ["sqlite3", ":memory:", QUERY.replace("300000", "150000")],
}

# For the benchmark of bursts, whose figures are for runs of 2 s or more.
LONGER_COMMANDS = {
    "bzip2": [*COMMANDS["bzip2"], "words.txt", "words.txt"],
    "xz": ["xz", "-6", "-T1", "-c", "half.txt"],
    "sqlite3": ["sqlite3", ":memory:", QUERY.replace("300000", "800000")],
    "minisat": ["minisat", "-verb=0", "larger.cnf"],
}

# minisat says "satisfiable" with its status.
GOOD_STATUSES = (0, 10)


def nests(build: Path) -> Dict[str, List[str]]:
    return {"matrix product": [f"{build}/tests/bench/nests", "multiply", "6"],
            "3D stencil": [f"{build}/tests/bench/nests", "stencil", "3"],
            "5 by 5 blocks": [f"{build}/tests/bench/nests", "blocks", "3"],
            "heat": [f"{build}/examples/heat", "12"]}


def sat_problem(variables: int, rng: random.Random) -> str:
    clauses = 3 * variables
    lines = [" ".join(str(rng.choice((-1, 1)) * rng.randint(1, variables)) for _ in range(3))
             + " 0\n" for _ in range(clauses)]
    return f"p cnf {variables} {clauses}\n" + "".join(lines)


def write_inputs(folder: Path) -> None:
    """Writes 1.5 million skewed words, two parts of them, two 3-SAT problems and a query."""
    rng = random.Random(1)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9)))
             for _ in range(200_000)]
    text = "".join(words[int(rng.random() * rng.random() * len(words))] + (" " if i % 10 else "\n")
                   for i in range(1, 1_500_001))
    (folder / "words.txt").write_text(text)
    (folder / "half.txt").write_text(text[:len(text) // 2])
    (folder / "short.txt").write_text(text[:1_200_000])
    (folder / "random.cnf").write_text(sat_problem(100_000, rng))
    (folder / "larger.cnf").write_text(sat_problem(200_000, rng))
    (folder / "query.sql").write_text(QUERY)
