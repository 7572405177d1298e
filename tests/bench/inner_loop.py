"""What llvm-mca predicts for a kernel, from the inner loop as it was compiled and as it ran."""

import collections
import re
import subprocess
from pathlib import Path
from typing import Dict, List, Optional

ITERATIONS = 500
# An instruction belongs to the loop if it runs in this share of the rounds.
LEAST_SHARE = 0.4


def newest_llvm_mca() -> Optional[Path]:
    found = Path("/usr/lib").glob("llvm-[0-9]*/bin/llvm-mca")
    return max(found, key=lambda path: int(path.parts[3].split("-")[1]), default=None)


def output(*command: object, text: Optional[str] = None) -> str:
    return subprocess.run([str(word) for word in command], input=text, text=True, check=True,
                          capture_output=True).stdout


def executions(program: Path, kernel: str) -> Dict[int, int]:
    """How often one repeat runs the instruction at each address, as Callgrind counts."""
    output("valgrind", "--tool=callgrind", "--toggle-collect=repeat_kernel", "--dump-instr=yes",
           "--dump-line=no", "--compress-pos=no", "--callgrind-out-file=callgrind.out",
           program, kernel, 1)
    # The line after `calls=` has the cost of the callee.
    text = re.sub(r"(?m)^calls=.*\n.*\n", "", Path("callgrind.out").read_text())
    counts: Dict[int, int] = collections.Counter()
    for address, count in re.findall(r"(?m)^(0x\w+) (\d+)$", text):
        counts[int(address, 16)] += int(count)
    return counts


def assembly(program: Path, addresses: List[int]) -> str:
    """Leaves out calls and returns, for which llvm-mca assumes 100 cycles, but not the callee."""
    listing = output("objdump", "-d", "--no-show-raw-insn", program)
    lines = {int(address, 16): line.strip()
             for address, line in re.findall(r"(?m)^ *([0-9a-f]+):\t([^#\n]*)", listing)}
    loop = [re.sub(r"\w+ <.*>", "loop", lines[address]) for address in addresses
            if not re.match(r"call|ret|bl\s", lines[address])]
    return "\n".join(["loop:", *(re.sub(r"^((data16|cs) )+", "", line) for line in loop), ""])


def cycles_per_repeat(llvm_mca: Path, program: Path, kernel: str) -> float:
    counts = executions(program, kernel)
    rounds = max(counts.values())
    loop = sorted(address for address, count in counts.items() if count >= LEAST_SHARE * rounds)
    report = output(llvm_mca, "-mcpu=native", f"-iterations={ITERATIONS}",
                    text=assembly(program, loop))
    return rounds * int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS
