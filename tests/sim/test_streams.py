# SPDX-License-Identifier: MIT
"""Stream metrics of loops with known answers, found live and read from a trace."""
import csv

from harness import PROFILE, example, unwrapped, workload
from simulated import CACHES, SimTest, look_ups

SIDE, ITEMS, NODES = 70, 1 << 16, 1000
SMALL_CACHE = "L1=4K:8:64"


def shares(streams, distribution):
    return {entry["value"]: entry["share"] for entry in streams[distribution]["commonest"]}


def summary(streams):
    return (streams["accesses"], streams["regularity"], streams["mean_length"],
            shares(streams, "strides"))


class KnownAnswers:
    def test_loops(self):
        self.measure([], "--detail")
        points = self.report("--by", "access", "--function", "multiply")
        for name, access, stride in [("left", "read", 8), ("right", "read", 8 * SIDE),
                                     ("product", "read", 0), ("product", "write", 0)]:
            streams = points.row(name, access=access)["streams"]
            self.assertEqual(summary(streams), (SIDE ** 3, 1, SIDE, {stride: 1}))
            self.assertEqual((streams["lengths"]["distinct"], streams["lengths"]["complete"]),
                             (1, True))
        lines = self.report("--by", "line", "--function", "multiply")
        self.assertEqual(summary(lines["rows"][0]["streams"]),
                         (4 * SIDE ** 3, 1, SIDE, {0: 0.5, 8: 0.25, 8 * SIDE: 0.25}))

        report = self.report()
        for name in "left", "right", "product", "table", "pieces", "triangle":
            self.assertEqual(report.row(name)["streams"]["accesses"], look_ups(report.row(name)))
        self.assertLess(report.row("table")["streams"]["regularity"], 0.001)
        self.assertAlmostEqual(report.row("pieces")["streams"]["mean_length"], 6, delta=0.01)
        triangle = report.row("triangle")["streams"]
        self.assertEqual((triangle["count"], triangle["strides"]["complete"]), (SIDE - 3, True))
        self.assertFalse(triangle["lengths"]["complete"])
        self.assertEqual(triangle["lengths"]["other_streams"], SIDE - 3 - 8)

        self.assertEqual([report.row(name)["pattern"] for name in ("right", "table", "pieces")],
                         ["strided", "irregular", "short streams"])
        [strided], [short] = report.row("right")["advice"], report.row("pieces")["advice"]
        self.assertEqual(strided["stride"], 8 * SIDE)
        self.assertIn(f"mean length {SIDE}", strided["evidence"])
        self.assertIn("long enough", strided["suggestion"])
        self.assertIn("too short", short["evidence"])

        filled = self.report("--function", "fill")
        for name, count in ("early", NODES), ("late", 2 * NODES):
            self.assertEqual(summary(filled.row(name)["streams"]), (count, 1, count, {208: 1}))

    def test_a_part_of_a_stream(self):
        # Each round has a call, a store and a return.
        for options, count in ([], 300), (["--limit", "300"], 100), (["--skip", "300"], 200):
            self.measure(["marks"], *options)
            accesses, *rest = summary(self.report().row("marked")["streams"])
            # A mark makes a few accesses of its own.
            self.assertAlmostEqual(accesses, count, delta=3 if options else 0)
            self.assertEqual(rest, [1, accesses, {8: 1}])


class Live(KnownAnswers, SimTest):
    def measure(self, arguments, *options):
        self.sim(workload("sim_streams", *arguments), "--streams", *options, cache=SMALL_CACHE)


class Replayed(KnownAnswers, SimTest):
    seconds = 10

    def replay(self, *options, cache=SMALL_CACHE):
        self.cacheblame("sim", "-q", "--cache", cache, *options, "--trace", "run.trace")

    def measure(self, arguments, *options):
        self.cacheblame("trace", "record", "-q", "-o", "run.trace", "--",
                        *workload("sim_streams", *arguments))
        self.replay(*options)

    def advice(self, name):
        row = self.report().row(name)
        return row["pattern"], [[piece[key] for key in ("kind", "level", "stride", "site")]
                                for piece in row["advice"]]

    def test_examples_draw_the_advice_of_a_live_run(self):
        for program, name, kind in [("heat", "next", "stride"), ("bodies", "bodies", "line_use")]:
            self.sim(example(program))
            live = self.advice(name)
            self.assertEqual(live[1][0][0], kind)
            self.cacheblame("trace", "record", "-q", "-o", "run.trace", "--", *example(program))
            self.replay(cache=CACHES)
            self.assertEqual(self.advice(name), live)
            self.assertIn("Regularity", self.report().row(name)["advice"][0]["evidence"])


class Views(SimTest):
    def text(self, *options):
        lines = self.cacheblame("report", "--streams", *options).stdout.splitlines()
        return [unwrapped(line) for line in lines]

    def test_formats_filters_and_merges(self):
        self.sim(workload("sim_streams"), "--streams", cache=SMALL_CACHE)
        numbers = "343,000 100% 4,900 70.0 1 70 (100%) 1 560 (100%)"
        right, point = [line for line in self.text() if numbers in line]
        self.assertRegex(right, "^1 right ")
        self.assertRegex(point, r"^read streams\.c:\d+ multiply ")
        self.assertRegex("".join(self.text("--object", "triangle")), r" 67 36\.0 \d\+ 69 ")
        self.assertNotIn("table", "".join(self.text("--top", "1")))
        self.assertNotIn("right", "".join(self.text("--function", "gather")))
        self.assertIn("0 (50%)", "".join(self.text("--by", "loop")))

        rows = csv.DictReader(self.cacheblame("report", "--format", "csv").stdout.splitlines())
        rows = {row["name"]: row for row in rows}
        self.assertEqual([rows["right"][key] for key in ("regularity", "streams", "strides")],
                         ["1.000000", "4900", "560 (100%)"])
        self.assertTrue(all(None not in (*row, *row.values()) for row in rows.values()))

        self.write("copy.db", self.read(PROFILE))
        self.assertEqual(summary(self.report(PROFILE, "copy.db").row("right")["streams"]),
                         (2 * SIDE ** 3, 1, SIDE, {8 * SIDE: 1}))
        for option, value in ("--time", "50%-"), ("--thread", "*"), ("--by", "field"):
            self.assertNotIn("streams", self.report(option, value)["rows"][0])
            self.assert_one_line(self.cacheblame("report", "--streams", option, value, status=2),
                                 "not kept by")

    def test_a_profile_without_streams(self):
        self.sim(["true"])
        self.assert_one_line(self.cacheblame("report", "--streams", status=2),
                             "sim --streams", "trace record")
        self.assertNotIn("streams", self.report()["rows"][0])
