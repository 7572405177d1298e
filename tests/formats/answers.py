# SPDX-License-Identifier: MIT
"""Gives the total and the first rows of every view of the profiles in a folder."""
import json
import pathlib
import subprocess
import sys

VIEWS = "object", "field", "function", "line", "loop", "access", "thread", "process"


def answer(cacheblame, profile, view, *options):
    report = json.loads(subprocess.check_output(
        [cacheblame, "report", "--format", "json", "--by", view, *options, profile]))
    return [report["unit"], report["total"],
            *(f"{row['value']} {row['name']}" for row in report["rows"][:2])]


def answers(cacheblame, folder):
    return {f"{profile.name} by {view}": answer(cacheblame, profile, view)
            for profile in sorted(folder.glob("*.db")) for view in VIEWS}


if __name__ == "__main__":
    found = answers(sys.argv[1], pathlib.Path(sys.argv[2]))
    print("{\n" + ",\n".join(f"  {json.dumps(key)}: {json.dumps(found[key])}" for key in found)
          + "\n}")
