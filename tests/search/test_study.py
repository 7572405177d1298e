# SPDX-License-Identifier: MIT
"""The study of Buck and Hollingsworth, through the real tracer and with their 2 MB cache."""
import csv
import gzip
import io
import math
import re

import harness
from harness import EXAMPLES, example, workload

CACHE = ("--cache", "L2=2M:8:64")
HALF_A_POINT = 0.005
# Most examples fit in this, so all their misses are first touches, in a few short phases.
LARGE_CACHE = ("--cache", "L1=32K:8:64,L2=512K:8:64,L3=32M:16:64")


def estimate(row, method):
    [found] = [entry for entry in row["estimates"] if entry["method"] == method]
    return found


def deviation(share, samples):
    return math.sqrt(share * (1 - share) / samples)


class StudyTest(harness.TracerTest):
    def study(self, command, scenario, *options):
        program = workload("studies", *scenario.split())
        self.cacheblame(command, "-q", *CACHE, *options, "--", *program)
        return self.report()

    def assert_found(self, report, names, tolerance=HALF_A_POINT):
        """The search has the top objects in their true order, each close to its true share."""
        top = report["rows"][:len(names)]
        self.assertEqual([row["name"] for row in top], list(names))
        for row in top:
            self.assertAlmostEqual(row["search"] or 0, row["exact"], delta=tolerance,
                                   msg=row["name"])
        shares = [row["search"] for row in top]
        self.assertEqual(shares, sorted(shares, reverse=True))


class Sampling(StudyTest):
    seconds = 6

    def test_a_round_period_resonates_and_others_do_not(self):
        report = self.study("compare", "tomcatv", "--period", "50,000", "--period", "50111",
                            "--period-mode", "fixed,random")
        methods = {method["name"]: method for method in report["methods"]}
        self.assertEqual([round(row["exact"], 3) for row in report["rows"][:7]],
                         [0.225, 0.225, 0.15, 0.1, 0.1, 0.1, 0.1])
        self.assertGreater(methods["fixed 50000"]["largest_error"], 0.1)
        self.assertLess(methods["fixed 50111"]["largest_error"], HALF_A_POINT)
        self.assertEqual(methods["fixed 50111"]["interrupts"], report["total"] // 50111)
        # The loader's misses shift the samples, and a 95% interval may miss: allow five deviations.
        samples = methods["random 50000"]["interrupts"]
        for row in report["rows"][:7]:
            random = estimate(row, "random 50000")
            share, half_width = random["share"], (random["share_high"] - random["share_low"]) / 2
            self.assertAlmostEqual(share, row["exact"], delta=5 * deviation(row["exact"], samples))
            self.assertTrue(random["share_low"] < share < random["share_high"], random)
            self.assertAlmostEqual(half_width / deviation(share, samples), 1.96, delta=0.1)
        self.assertEqual([name for name in methods if methods[name]["resonates"]], ["fixed 50000"])
        self.assertRegex(self.cacheblame("report").stdout, r'"fixed 50000" resonates')

    def test_sampling_more_often_costs_more(self):
        report = self.study("compare", "graded", "--period", "1000,100000")
        often, seldom, search = report["methods"]
        self.assertGreater(often["estimated_cost"], 50 * seldom["estimated_cost"])
        self.assertGreater(often["estimated_extra_misses"], 0)
        self.assertGreater(search["estimated_extra_misses"], 0)
        self.assertEqual((often["rank_agreement"], search["rank_agreement"]), (1, 1))
        output = self.cacheblame("report", "--format", "csv").stdout
        table = list(csv.DictReader(io.StringIO(output)))
        self.assertAlmostEqual(float(table[0]["prime 1009"]), 13 / 49, delta=0.02)


class Recorded(StudyTest):
    def test_a_recording_is_set_beside_the_simulation(self):
        self.require_perf_events()
        self.record(workload("studies", "graded"), ("--source", "faults", "-o", "faults.db"))
        report = self.study("compare", "graded", "--profile", "faults.db")
        for name in "abcdefg":
            self.assertEqual(estimate(report.row(name), "faults")["share"],
                             self.report("faults.db").row(name)["share"])
        self.assertIn("not of misses", report.notes)


class Search(StudyTest):
    seconds = 12

    def test_only_the_priority_queue_goes_back_to_an_earlier_region(self):
        greedy = self.study("search", "figure2", "--ways", "2", "--greedy")
        self.assertEqual([row["name"] for row in greedy.rows(kind="global")], ["c"])
        report = self.study("search", "figure2", "--ways", "2")
        self.assertAlmostEqual(report.row("e")["share"], 0.35, delta=HALF_A_POINT)
        self.assertEqual([report[key] for key in ("unit", "level", "exact")],
                         ["misses", "L2", False])

    def test_ten_ways_find_the_top_objects(self):
        self.assert_found(self.study("compare", "graded"), "bfdgace")

    def test_short_phases(self):
        self.assert_found(self.study("compare", "applu"), "abcde")

    def test_long_phases(self):
        report = self.study("compare", "su2cor", "--ways", "2,10")
        self.assertEqual(report["rows"][0]["name"], "f")
        for method in "2-way search", "10-way search":
            self.assertEqual(estimate(report["rows"][0], method)["rank"], 1)
            self.assertAlmostEqual(estimate(report["rows"][0], method)["share"], 0.63, delta=0.03)

    def test_more_objects_than_counters(self):
        many = self.study("compare", "graded", "--ways", "3", "--objects", "7")
        self.assert_found(many, "bfdgace")

    def test_timeshared_counters(self):
        self.assert_found(self.study("compare", "graded", "--counters", "1"), "bfdgace")

    def test_a_threshold_ends_the_search_early(self):
        report = self.study("compare", "graded", "--ways", "3", "--objects", "7",
                            "--threshold", "30%")
        self.assertIsNotNone(report.row("b")["search"])
        self.assertIn(None, [report.row(name)["search"] for name in "acdefg"])

    def test_a_short_program_leaves_it_unfinished(self):
        report = self.study("search", "tomcatv 20")
        self.assertFalse(report["finished"])
        self.assertIn("unfinished", report.notes)

    def test_iterations_are_printed(self):
        result = self.cacheblame("search", "-q", *CACHE, "--iterations", "--interval", "20k", "--",
                                 *workload("studies", "figure2"))
        self.assertRegex(result.stderr, r"pass 1, iteration 2: \d+ events\n")
        self.assertRegex(result.stderr, r"\n +3[45]\.\d%  [0-9a-f]+-[0-9a-f]+  e\n")


class Heap(StudyTest):
    seconds = 10

    def test_a_site_is_one_object(self):
        self.assert_found(self.study("compare", "lists"), ["busy_node", "quiet_node"], 0.01)

    def test_sampling_every_miss_is_exact(self):
        report = self.study("compare", "lists", "--period", "1")
        self.assertAlmostEqual(report["methods"][0]["largest_error"], 0, places=9)

    def test_interleaved_sites_are_told_apart_by_blocks_picked_at_random(self):
        report = self.study("compare", "interleaved")
        self.assert_found(report, ["busy_node", "quiet_node"], 0.1)
        self.assertIn("picked at random", report.notes)

    def test_interleaved_sites_are_not_guessed_at(self):
        # A search with two ways has too few readings to pick enough blocks.
        report = self.study("search", "interleaved", "--ways", "2")
        self.assertFalse(report["finished"])
        self.assertRegex(report.notes,
                         "interleaved: (busy_node, quiet_node|quiet_node, busy_node)")
        self.assertEqual(report.rows("busy_node"), [])

    def test_the_stack_and_a_block_that_moves(self):
        # After each move, the counter is aimed at the old place until the next reading.
        self.assert_found(self.study("compare", "moving"), ["moving", "local (in move_about)", "c"],
                          0.02)


class Examples(StudyTest):
    seconds = 14

    def test_the_top_objects_of_each_are_found(self):
        sources = (harness.ROOT / "examples").glob("*.c")
        programs = [path for source in sources for path in EXAMPLES.glob(f"{source.stem}*")]
        self.assertGreater(len(programs), 20)
        for program in sorted(programs):
            with self.subTest(program.name):
                self.cacheblame("compare", "-q", *LARGE_CACHE, "--", *example(program.name))
                self.check(self.report("--top", "1000"), program.name)

    def check(self, report, name):
        # Its blocks take turns in the heap, and the search has about as many picks as it needs.
        together = re.search(r"interleaved: account->\w+,\s+account->\w+. Together they have "
                             r"([\d.]+)%", report.notes)
        if name.endswith("orders_fixed") and together:
            self.assertFalse(report["methods"][1]["finished"])
            self.assertAlmostEqual(float(together[1]) / 100,
                                   sum(row["exact"] for row in report["rows"][:2]), delta=0.05)
            return
        # The loader has nearly all of pipeline's misses, which are fewer than one interval's.
        self.assertEqual(report["methods"][1]["finished"], not name.startswith("pipeline"),
                         report.notes)
        if not report["methods"][1]["finished"]:
            return
        tolerance = 0.15 if "picked at random" in report.notes else 0.05
        top = max(report["rows"], key=lambda row: row["search"] or 0)
        self.assertAlmostEqual(top["exact"], report["rows"][0]["exact"], delta=0.01)
        for row in report["rows"]:
            if row["search"] or row["exact"] >= 0.1:
                self.assertAlmostEqual(row["search"] or 0, row["exact"], delta=tolerance,
                                       msg=row["name"])

    def test_search_agrees_with_sim(self):
        shares = []
        for command in "sim", "search":
            self.cacheblame(command, "-q", *LARGE_CACHE, "--", *example("links"))
            report = self.report("--level", "L3")
            self.assertEqual([row["name"] for row in report["rows"][:2]], ["scores", "links"])
            shares.append([row["share"] for row in report["rows"][:2]])
        self.assertTrue(report["finished"])
        for exact, found in zip(*shares):
            self.assertAlmostEqual(found, exact, delta=0.02)

    def test_no_region_is_in_the_tracer(self):
        printed = self.cacheblame("search", "-q", *LARGE_CACHE, "--ways", "64", "--iterations",
                                  *example("links")).stderr
        bounds = [int(bound, 16) for region in re.findall(r"% +(\w+)-(\w+)", printed)
                  for bound in region]
        self.assertGreater(len(bounds), 128)
        # Valgrind's tools are linked at this address.
        self.assertEqual([hex(bound) for bound in bounds if bound >> 27 == 0x58000000 >> 27], [])
        self.assertNotRegex(printed, "cacheblame|vgpreload|libunwind")


class NotFound(StudyTest):
    def setUp(self):
        super().setUp()
        self.cacheblame("search", "-q", *LARGE_CACHE, "--ways", "2", "--", *example("weather"))

    def check_every_format(self):
        report = self.report("--top", "1000")
        self.assertEqual(report["rows"][0]["kind"], "global")
        self.assertGreater(report["not_found"], report["rows"][0]["value"])
        self.assertEqual(sum(row["value"] for row in report["rows"]) + report["not_found"],
                         report["total"])
        self.assertLess(report["rows"][0]["share"], 0.1)
        for options in [*(("--format", name) for name in ("csv", "html", "callgrind", "pprof")),
                        ("--by", "object"), ("--by", "function", "--format", "json")]:
            self.cacheblame("report", *options, "-o", options[1])
            content = self.read(options[1])
            content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
            # The page's script has these words too, for the cells of `compare`.
            self.assertNotIn(b"not found", content.replace(b'absent", "not found"', b""), options)
        self.assertNotIn("not found", self.cacheblame("diff", *[harness.PROFILE] * 2).stdout)
        return report

    def test_what_is_not_found_is_in_the_total_and_no_row(self):
        report = self.check_every_format()
        self.assertFalse(report["finished"])
        self.write("copy.db", self.read(harness.PROFILE))
        merged = self.report(harness.PROFILE, "copy.db")
        self.assertEqual((merged["total"], merged["not_found"]),
                         (2 * report["total"], 2 * report["not_found"]))

    def test_the_row_that_version_0_1_0_stored_is_taken_out(self):
        expected = self.report("--top", "1000")
        self.edit("""
            INSERT INTO object(id, name, kind, bytes, blocks, allocated)
                SELECT max(id) + 1, 'not found', 'unknown', 0, 0, 0 FROM object;
            INSERT INTO count SELECT metric, (SELECT max(id) FROM object), location, thread,
                offset, slice, (SELECT value FROM meta WHERE key = 'not_found'), 0, 0
                FROM count LIMIT 1;
            DELETE FROM meta WHERE key = 'not_found';
            UPDATE meta SET value = 0 WHERE key = 'unfinished';
            PRAGMA user_version = 1""")
        self.assertEqual(self.check_every_format(), expected)


class Live(StudyTest):
    alone = True

    def test_samples_feed_the_counters(self):
        self.require_perf_events()
        self.cacheblame("search", "-q", "--source", "timer", "--period", "50k", "--",
                        EXAMPLES / "particles")
        report = self.report()
        self.assertEqual((report["source"], report["unit"]), ("timer", "stalls"))
        self.assertEqual(report["rows"][0]["name"], "wind")


class Options(StudyTest):
    def test_mistakes_get_one_line(self):
        for words, *arguments in [("from 2 to 64", "search", "--ways", "1"),
                                  ("percentage", "search", "--threshold", "lots"),
                                  ("does not go with", "search", "--source", "timer", *CACHE),
                                  ("one number or two", "compare", "--period", "50,111"),
                                  ("at most 12", "compare", "--ways", ",".join("2" * 12)),
                                  ("missing.db", "compare", "--profile", "missing.db")]:
            with self.subTest(arguments=arguments):
                self.assert_one_line(self.cacheblame(*arguments, "--", "true", status=125), words)
                self.assertFalse((self.folder / harness.PROFILE).exists())
