# SPDX-License-Identifier: MIT
"""`--trace` on recorded traces: equal to the live run, and honest about what a trace lacks."""
import csv
import gzip
import io
import json
import re
import shutil

import harness
from harness import workload

TRACE = "cacheblame.trace"
CACHE = ("--cache", "L1=8K:2:64,L2=64K:8:64,TLB=16:4:4K")
PATTERNS = workload("sim_kernels", "patterns")


def without(keys, value):
    if isinstance(value, list):
        return [without(keys, item) for item in value]
    if isinstance(value, dict):
        return {key: without(keys, item) for key, item in value.items() if key not in keys}
    return value


class ReplayTest(harness.TracerTest):
    # The ids differ, and estimated_extra_misses depends on the sizes of the batches.
    varying = {"trace", "pid", "tid", "points", "estimated_extra_misses"}

    def trace(self, command, *options):
        self.cacheblame("trace", "record", "-q", *options, "--", *command)

    def replay(self, *options, command="sim", **others):
        return self.cacheblame(command, "--trace", TRACE, *options, **others)

    def views(self, names, profile=harness.PROFILE, options=()):
        return [without(self.varying, self.report("--by", name, "--all", *options, profile))
                for name in names]


class Equal(ReplayTest):
    seconds = 15

    def check(self, program, runs, recorded=(), views=("object", "field", "access", "loop")):
        """Each run is a command and its options. The binary is gone before the replays."""
        copy = [shutil.copy(program[0], self.folder), *program[1:]]
        self.trace(copy, *recorded)
        for number, (command, *options) in enumerate(runs):
            streams = ["--streams"] if command == "sim" else []
            self.cacheblame(command, "-q", "-o", f"live{number}.db", *CACHE, *options, *streams,
                            *recorded, "--", *copy)
        (self.folder / program[0].name).unlink()
        for number, (command, *options) in enumerate(runs):
            with self.subTest(command=command, options=options):
                streams = ["--streams"] if command == "sim" else []
                self.replay("-q", *CACHE, *options, *streams, command=command)
                # A trace lacks the code, from which the time and the gains of advice come.
                level = ["--level", "L1"] if command == "sim" else []
                self.edit("DELETE FROM time", f"live{number}.db")
                live = self.views(views, f"live{number}.db", level)
                self.assertGreater(live[0]["total"], 500)
                replayed = self.views(views, options=level)
                timed = {"instructions", "seconds", "waiting_seconds", "estimated_cost"}
                # These are two runs, which can differ by an instruction as they start.
                self.assertAlmostEqual(replayed[0].get("instructions") or 0,
                                       live[0].get("instructions") or 0, delta=20)
                self.assertEqual(without(timed, replayed), without(timed, live))

    def test_records_on_the_heap(self):
        self.check(workload("sim_records", "nodes"),
                   [["sim"], ["sim", "--detail"], ["sim", "--skip", 1000, "--limit", 200000]])

    def test_moves_and_a_prefetcher(self):
        self.check(workload("sim_kernels", "conflicts"),
                   [["sim", "--move", "tight_b=64", "--pad", "tight_c=4K+64", "--prefetch"]],
                   views=["object"])
        self.assertIn("tight_b", self.report()["moved"])

    def test_search_and_compare(self):
        self.check(workload("sim_kernels", "patterns"),
                   [["search", "--interval", 200], ["compare", "--interval", 200, "--period", 97]],
                   views=["object"])
        self.assertTrue([row for row in self.report()["rows"] if row["search"]])

    def test_wrappers_are_those_of_the_recording(self):
        self.check(workload("sites", "wrapped"), [["sim"]], ["--wrapper", "obtain"], ["object"])
        site = harness.site_of("sites.c", "cells = obtain(")
        self.assertEqual(self.report("--all").row(site=site)["function"], "wrapped")

    def test_a_fork(self):
        self.check(workload("sim_accesses", "fork"), [["sim"]], views=["object"])

    def test_threads(self):
        # The threads race as they start, before anything counts; and the advice has their ids.
        self.varying = self.varying | {"instructions", "advice"}
        self.check(workload("trace_relay"), [["sim", "--detail"]],
                   views=["object", "thread", "access"])
        self.assertEqual(len(self.report("--by", "thread")["rows"]), 3)
        self.assertGreater(self.report().row("tallies")["value"], 800)

    def test_psnap_keeps_threads_and_programs_apart(self):
        """The shell's points have the numbers of the program's, and the threads share theirs."""
        self.trace(["sh", "-c", 'exec "$0"', *workload("trace_relay")], "--codec", "psnap")
        self.replay("-q", *CACHE)
        # There are 900 laps of 64.5 writes on average, and each write misses.
        parts = self.report("--level", "L1").row("parts")
        self.assertAlmostEqual(parts["value"], 58050, delta=3000)
        text = self.cacheblame("trace", "show", TRACE).stdout
        self.assertEqual(text.count("\nblock "), 4)
        strides = re.findall(r'from parts\S+ in "run_lap".*\n.* A = (\d+), B = -\d+\n(?! +then)',
                             text)
        self.assertEqual(strides, ["64", "128", "256"])

    def test_a_sweep_from_a_pipe(self):
        self.trace(workload("sim_records", "nodes"), "--within", "nodes")
        with open(self.folder / TRACE, "rb") as trace:
            table = json.loads(self.cacheblame("sim", "--trace", "-", "--sweep", "4K/64K:2:64",
                                               "--format", "json", stdin=trace).stdout)
        self.assertEqual(len(table["rows"]), 2)
        for row in table["rows"]:
            self.replay("-q", "--cache", row["cache"])
            self.assertEqual(self.views(["field"], row["profile"]), self.views(["field"]))


class Caveats(ReplayTest):
    def test_a_partial_trace_says_what_it_covers(self):
        self.trace(PATTERNS, "--within", "patterns", "--skip", 10, "--limit", 5000)
        self.replay("-q", *CACHE)
        report = self.report()
        part = "up to 5,000 accesses within patterns after the first 10"
        self.assertEqual(report["trace"],
                         {"file": TRACE, "codec": "prsd", "filter": None, "part": part})
        self.assertRegex(report["notes"][0], f"{part}.*started cold")

    def test_damage(self):
        self.trace(PATTERNS, "--within", "patterns")
        whole = self.read(TRACE)
        self.replay("-q", *CACHE)
        expected = self.report()
        middle = len(whole) // 2
        for content in whole[:middle], whole[:middle] + b"\xff\0" + whole[middle + 2:]:
            self.write(TRACE, content)
            self.assert_one_line(self.replay(*CACHE, status=125), f"cannot replay {TRACE}")
            self.assertEqual(self.report(), expected)
        self.write(TRACE, whole[:-1])
        self.assertRegex(self.replay(*CACHE, status=125).stderr,
                         rf"(?s)streamed.*\ncacheblame: {TRACE} is damaged")
        report = self.report()
        self.assertEqual(report["rows"], expected["rows"])
        self.assertIn("damaged", report["notes"][-1])

    def test_every_result_of_a_lossy_trace_says_so(self):
        caches = "--cache", "L1=32K:4:64,L2=256K:8:64"
        self.cacheblame("sim", "-q", "-o", "live.db", *caches, "--within", "patterns",
                        "--", *PATTERNS)
        self.trace(PATTERNS, "--within", "patterns", "--codec", "atc", "--lossy")
        lossy = harness.PROFILE

        def output(*arguments):
            return self.cacheblame(*arguments).stdout

        def rows(*arguments):
            return list(csv.DictReader(io.StringIO(output(*arguments, "--format", "csv"))))

        sweep = "sim", "--trace", TRACE, "-o", "/dev/null", "--sweep", "256K/512K:8:64"
        texts = {command: self.replay(*caches, command=command).stderr
                 for command in ("search", "compare", "sim")}
        output("report", "--format", "pprof", "-o", "p.gz")
        texts["pprof"] = gzip.decompress(self.read("p.gz")).decode("latin-1")
        for arguments in (["report"], ["report", "--level", "L2", "--by", "function"],
                          ["report", "--format", "callgrind"], ["report", "live.db", lossy],
                          ["diff", lossy, "live.db"], ["diff", "live.db", lossy], sweep):
            texts[" ".join(arguments)] = output(*arguments)
        for name, text in texts.items():
            with self.subTest(name):
                self.assertRegex(text, r"trace\sis\slossy")
                self.assertNotRegex(text, "(?i)exact")
        self.assertRegex(output("report", "--format", "html", "-o", "/dev/stdout"),
                         '"trace_lossy": ?1.*trace is lossy')
        for arguments in (["report"], ["diff", lossy, "live.db"], ["report", "live.db", lossy],
                          sweep):
            with self.subTest(arguments):
                self.assertIs(json.loads(output(*arguments, "--format", "json"))["lossy"], True)
                self.assertEqual(rows(*arguments)[0]["lossy"], "1")
        self.assertFalse(self.report("--level", "L2")["exact"])
        self.assertIsNone(self.report()["rows"][0]["share_low"])
        self.assertRegex(texts["report"], r"accesses\spast\sthe\sfilter")
        self.assert_one_line(self.cacheblame("report", TRACE, status=2), "sim --trace")
        self.assertFalse(self.report("--level", "L2", "live.db", lossy)["exact"])
        self.assertIs(self.report("live.db")["lossy"], False)
