# SPDX-License-Identifier: MIT
"""Gives a checksum of the accesses of each trace in a folder, and what its replay answers."""
import json
import pathlib
import subprocess
import sys
import tempfile
import zlib

from answers import answer

# The first level is the filter of those that have one.
CACHE = "L1=4K:2:64,L2=16K:4:64"


def replay(cacheblame, trace):
    text = subprocess.check_output([cacheblame, "trace", "show", "--format", "lackey", trace])
    with tempfile.TemporaryDirectory() as folder:
        profile = f"{folder}/replayed.db"
        subprocess.run([cacheblame, "sim", "-q", "--cache", CACHE, "-o", profile, "--trace", trace],
                       check=True)
        return [zlib.crc32(text), *(answer(cacheblame, profile, view, "--level", "L2")
                                    for view in ("object", "line"))]


def replays(cacheblame, folder):
    return {trace.name: replay(cacheblame, trace) for trace in sorted(folder.glob("*.trace"))}


if __name__ == "__main__":
    found = replays(sys.argv[1], pathlib.Path(sys.argv[2]))
    print("{\n" + ",\n".join(f"  {json.dumps(key)}: {json.dumps(found[key])}" for key in found)
          + "\n}")
