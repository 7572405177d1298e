# SPDX-License-Identifier: MIT
"""The tutorial's commands work, and print what it quotes."""
import re
import shlex

import harness
from harness import ROOT, unwrapped

# Times, shares, rounded figures, zeros and bars vary with the compiler or the clock.
VARYING = re.compile(r"(?<!\S)[-+<]*(?:[\d.]+ [mu]s|[\d.]+%|\d+\.\d+M?|0|[█·]+)[,;]?(?!\S)"
                     r"|\([\d.]+ [mu]s\)")
COUNT = r"\d{1,3}(?:,\d{3})+"
# The loader's misses depend on the environment.
COUNT_TOLERANCE = 0.1


def steps():
    """Returns each command of the tutorial, with the lines of output that are quoted below it."""
    found = []
    for line in re.findall(r"(?m)^    (.*\S)", (ROOT / "docs/tutorial.md").read_text()):
        if line.startswith("$ "):
            found.append((shlex.split(line[2:]), []))
        else:
            found[-1][1].append(line)
    return found


def stable(text):
    return unwrapped(VARYING.sub("", unwrapped(text)))


def number(count):
    return int(count.replace(",", ""))


class Tutorial(harness.SamplingTest):
    alone = True
    seconds = 10

    def assert_quoted(self, line, output):
        quoted = stable(line)
        pattern = f"({COUNT})".join(map(re.escape, re.split(COUNT, quoted)))
        found = re.search(pattern, stable(output))
        self.assertTrue(found, f"{quoted!r} is not in\n{output}")
        for expected, actual in zip(re.findall(COUNT, quoted), found.groups()):
            self.assertAlmostEqual(number(actual) / number(expected), 1, delta=COUNT_TOLERANCE,
                                   msg=f"{line}\n{output}")

    def assert_sampled(self, lines, output):
        """Samples decide the advice and the verdict, so only names and sites are certain."""
        rows = re.findall(r"\w+ +bodies\.c:\d+", "\n".join(lines))
        self.assertTrue(rows)
        for row in rows:
            self.assertIn(unwrapped(row), unwrapped(output))
        if any(line.startswith("Better") for line in lines):
            self.assertRegex(output, r"(?m)^(Better|Worse|No clear change)")

    def test_commands_print_what_is_quoted(self):
        self.require_tracer()
        self.require_tools("cc")
        (self.folder / "examples").symlink_to(ROOT / "examples")
        is_simulated = False
        for (program, *arguments), lines in steps():
            is_simulated |= arguments[0] == "sim"
            result = self.execute([harness.CACHEBLAME if program == "cacheblame" else program,
                                   *arguments])
            output = result.stdout + result.stderr
            if is_simulated:
                for line in lines:
                    self.assert_quoted(line, output)
            elif lines:
                self.assert_sampled(lines, output)
        self.assertTrue(is_simulated)
