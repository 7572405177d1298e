"""What the advice for each example claims to save, beside what its fixed twin saves."""

import json
from pathlib import Path

from inner_loop import output
from timing import print_heading, print_row, run

SIM = ["sim", "--detail", "--cache", "L1=32K:8:64,L2=256K:8:64", "--within", "main"]
# For each example: the kind of advice that its twin follows, how to measure it, and its arguments.
EXAMPLES = {
    "weather": ("conflict", SIM, ["6"]),
    "blur": ("conflict", SIM, ["4"]),
    "heat": ("stride", SIM, ["1"]),
    "bodies": ("line_use", SIM, ["20000"]),
    "sessions": ("line_use", SIM, ["200000"]),
    "pipeline": ("false_sharing", [*SIM[:-1], "run_stage"], ["1000"]),
    "orders": ("pointer_chasing", SIM, []),
    "links": ("irregular", SIM, ["20"]),
    "signal": ("streaming", SIM, ["128"]),
    "frames": ("reallocation", ["record", "--source", "faults", "--period", "1"], ["100"]),
}


def savings(build: Path, _runs: int) -> None:
    cacheblame = str(build / "cacheblame")
    print_heading("The saving that the advice claims, and the fall that `diff` finds.",
                  "Example", "Advice", "Claimed", "Saved", "Of")
    for name, (kind, measure, arguments) in EXAMPLES.items():
        for profile, program in ("before.db", name), ("after.db", f"{name}_fixed"):
            run([cacheblame, *measure, "-q", "-o", profile, "--",
                 str(build / "examples" / program), *arguments])
        rows = json.loads(output(cacheblame, "report", "--format", "json", "before.db"))["rows"]
        pieces = [piece for row in rows for piece in row["advice"] if piece["kind"] == kind]
        if not pieces:
            print_row(f"`{name}`", "none", "", "", "")
            continue
        level = pieces[0]["level"]
        claimed = sum(piece["saving"] for piece in pieces if piece["level"] == level)
        total = json.loads(output(cacheblame, "diff", "--format", "json",
                                  *(["--level", level] if level else []),
                                  "before.db", "after.db"))["total"]
        print_row(" ".join([f"`{name}", *arguments]) + "`", f"`{kind}`",
                  f"{'at most' if pieces[0]['saving_is_bound'] else 'about'} {claimed:,}",
                  f"{-total['change']:,}",
                  f"{total['before']:,} {f'{level} misses' if level else 'faults'}")
