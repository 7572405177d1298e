"""General compressors, as peers for the codecs of traces."""

import os
import subprocess
from pathlib import Path
from typing import Dict, NamedTuple, Sequence

PEERS = {
    "bzip2 -9": ["bzip2", "-9"],
    "xz": ["xz", "-T1"],
    "zstd -19": ["zstd", "-19", "-q"],
}


class Result(NamedTuple):
    size: int
    # Seconds of CPU time.
    compressing: float
    decompressing: float


def convert(command: Sequence[str], source: Path, target: Path) -> float:
    """Runs a filter from one file to another, and gives its CPU time."""
    with open(source, "rb") as reading, open(target, "wb") as writing:
        with subprocess.Popen(command, stdin=reading, stdout=writing,
                              stderr=subprocess.PIPE) as process:
            assert process.stderr
            errors = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{errors.decode(errors='replace')}")
    return usage.ru_utime + usage.ru_stime


def measure(compress: Sequence[str], decompress: Sequence[str], path: Path) -> Result:
    """Takes the file through two filters, there and back."""
    packed = path.with_name(path.name + ".packed")
    compressing = convert(compress, path, packed)
    result = Result(packed.stat().st_size, compressing,
                    convert(decompress, packed, Path(os.devnull)))
    packed.unlink()
    return result


def measure_peers(path: Path) -> Dict[str, Result]:
    """xz and zstd take a second for every 1 to 3 MB."""
    return {name: measure(command, command + ["-d"], path) for name, command in PEERS.items()}


def describe(result: Result, addresses: int) -> str:
    """Bits per address, and millions of addresses a second in and out."""
    speeds = (addresses / max(seconds, 0.001) / 1e6
              for seconds in (result.compressing, result.decompressing))
    return f"{result.size * 8 / addresses:.3g} ({', '.join(f'{speed:.3g}' for speed in speeds)})"
