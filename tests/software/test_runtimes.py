# SPDX-License-Identifier: MIT
"""Generated code, and the heaps of languages that manage their own."""
import os
import pathlib
import sys
import unittest

import harness
from harness import RECORD, SIM, workload

PROGRAMS = pathlib.Path(__file__).resolve().parent / "programs"
WALK = "Ring.walk(long steps)"
UNNAMED = "[generated code]"


class GeneratedCode(harness.TracerTest):
    def start(self, steps, sort, options=harness.ONE_LINE, start=SIM):
        process = self.spawn_recording(workload("software_jit", steps, sort), options, start)
        path = pathlib.Path(process.stdout.readline().strip())
        self.addCleanup(path.unlink, missing_ok=True)
        return process

    def busiest_function(self):
        return self.report("--by", "function", "--object", "ring")["rows"][0]["name"]

    def test_only_a_map_file_of_the_process_gives_names(self):
        names = {"own": WALK, "stale": UNNAMED, "link": UNNAMED}
        if os.geteuid() == 0:
            names["stranger"] = UNNAMED
        for sort, name in names.items():
            with self.subTest(sort=sort):
                self.finish(self.start(50000, sort))
                self.assertEqual(self.busiest_function(), name)

    def test_map_file_in_a_container(self):
        self.require_tools("unshare", "mount")
        contained = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c",
                     'exec 3<"$0" && mount -t tmpfs none /tmp && exec /proc/self/fd/3 "$@"']
        if self.execute([*contained, "/bin/true"], status=None).returncode:
            self.skipTest("namespaces are refused")
        self.finish(self.spawn_recording([*contained, *workload("software_jit", 50000, "own")],
                                         harness.ONE_LINE, SIM))
        self.assertGreater(self.report("--by", "function").row(WALK)["value"], 25000)

    def test_timer_finds_addresses(self):
        self.require_perf_events()
        process = self.start(8 << 20, "own", ("--source", "timer", "--period", "100000"), RECORD)
        harness.wait_until(lambda: (self.folder / harness.PROFILE).exists()
                           and self.report("--by", "function").rows(WALK), "a save")
        self.finish(process)
        self.assertEqual(self.busiest_function(), WALK)


class Heaps(harness.SamplingTest):
    def check(self, command, heap, pages):
        self.record(command)
        report = self.report()
        # Where the runtime has debug information, the row may be split by type, and have no size.
        rows = [row for row in report["rows"] if row["name"].partition(": ")[0] == heap]
        self.assertTrue(rows, f"\n{report}")
        for row in report.rows(heap):
            self.assertGreaterEqual(row["bytes"], pages * 4096)
        self.assertIn(f'no names: they are all in "{heap}"', report.notes)
        self.assertNotIn("-g", self.cacheblame("report").stdout.split())
        return report

    def test_go(self):
        self.require_tools("go", "gcc")
        self.write("c.go", 'package main\nimport "C"\n')
        self.write("counts.go", (PROGRAMS / "counts.go").read_bytes())
        for sources in ["counts.go"], ["counts.go", "c.go"]:
            with self.subTest(sources=sources):
                self.execute(["go", "build", "-o", "counts", *sources], env=os.environ)
                self.check(["./counts"], "Go heap", 4096).row("main.totals")
                self.report("--by", "function").row("main.fill")

    @unittest.skipUnless(harness.IS_X86_64, "machine code is read only on x86-64")
    def test_gos_heap_is_split_by_type(self):
        self.require_tools("go")
        self.write("shapes.go", (PROGRAMS / "shapes.go").read_bytes())
        self.execute(["go", "build", "shapes.go"], env=os.environ)
        self.require_tracer()
        self.cacheblame("sim", "-q", "--cache", "L1=32K:8:64", "--", "./shapes")
        self.assertEqual([(row["name"], row["field"])
                          for row in self.report("--by", "field")["rows"][:2]],
                         [("Go heap: main.Circle", "radius"), ("Go heap: main.Label", "width")])

    def test_java(self):
        self.require_tools("java", "javac")
        self.execute(["javac", "-J-XX:TieredStopAtLevel=1", "-d", ".",
                      PROGRAMS / "Counts.java"])
        self.check(["java", "-Xmx128m", "-cp", ".", "Counts"], "Java heap", 8192)

    def test_python(self):
        self.check([sys.executable, "-I", "-S", "-c", "cells = [0] * (1 << 21)"], "Python heap",
                   4096)
