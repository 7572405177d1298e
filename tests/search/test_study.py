# SPDX-License-Identifier: MIT
"""The study of Buck and Hollingsworth, through the real tracer and with their 2 MB cache."""
import csv
import io

import harness
from harness import CACHEBLAME, workload

CACHE = ("--cache", "L2=2M:8:64")
HALF_A_POINT = 0.005


def estimate(row, method):
    [found] = [entry for entry in row["estimates"] if entry["method"] == method]
    return found


class StudyTest(harness.EndToEndTest):
    def setUp(self):
        super().setUp()
        if not (CACHEBLAME.parent / "valgrind" / "cacheblame-amd64-linux").exists():
            self.skipTest("the tracer was not built")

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
    def test_a_round_period_resonates_and_others_do_not(self):
        report = self.study("compare", "tomcatv", "--period", "50,000", "--period", "50111",
                            "--period-mode", "fixed,random")
        methods = {method["name"]: method for method in report["methods"]}
        self.assertEqual([round(row["exact"], 3) for row in report["rows"][:7]],
                         [0.225, 0.225, 0.15, 0.1, 0.1, 0.1, 0.1])
        self.assertGreater(methods["fixed 50000"]["largest_error"], 0.1)
        self.assertLess(methods["fixed 50111"]["largest_error"], HALF_A_POINT)
        self.assertEqual(methods["fixed 50111"]["interrupts"], report["total"] // 50111)
        for row in report["rows"][:7]:
            random = estimate(row, "random 50000")
            self.assertTrue(random["share_low"] <= row["exact"] <= random["share_high"], random)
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


class Search(StudyTest):
    def test_the_queue_backs_up_where_greed_does_not(self):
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
        few = self.study("compare", "graded", "--ways", "3")
        self.assertIsNone(few.row("a")["search"])
        many = self.study("compare", "graded", "--ways", "3", "--objects", "7")
        self.assert_found(many, "bfdgace")

    def test_timeshared_counters(self):
        self.assert_found(self.study("compare", "graded", "--counters", "1"), "bfdgace")

    def test_a_threshold_ends_the_search_early(self):
        report = self.study("compare", "graded", "--ways", "3", "--objects", "7",
                            "--threshold", "30%")
        self.assertIsNotNone(report.row("b")["search"])
        self.assertIn(None, [report.row(name)["search"] for name in "ace"])

    def test_a_short_program_leaves_it_unfinished(self):
        report = self.study("search", "tomcatv 300")
        self.assertFalse(report["finished"])
        self.assertIn("unfinished", " ".join(report["notes"]))

    def test_iterations_are_printed(self):
        result = self.cacheblame("search", "-q", *CACHE, "--iterations", "--interval", "20k", "--",
                                 *workload("studies", "figure2"))
        self.assertRegex(result.stderr, r"pass 1, iteration 2: \d+ events\n")
        self.assertRegex(result.stderr, r"\n +3[45]\.\d%  [0-9a-f]+-[0-9a-f]+  e\n")


class Heap(StudyTest):
    def test_a_site_is_one_object(self):
        # Building the lists is a phase of its own, which ends before the first pass does.
        self.assert_found(self.study("compare", "lists"), ["busy", "quiet"], 0.05)

    def test_sampling_every_miss_is_exact(self):
        report = self.study("compare", "lists", "--period", "1")
        self.assertAlmostEqual(report["methods"][0]["largest_error"], 0, places=9)

    def test_interleaved_sites_are_not_guessed_at(self):
        report = self.study("search", "interleaved")
        self.assertRegex(" ".join(report["notes"]), "interleaved: (busy, quiet|quiet, busy)")
        self.assertLess(sum(row["share"] for row in report.rows("busy")), 0.05)

    def test_the_stack_and_a_block_that_moves(self):
        # After each move, the counter is aimed at the old place until the next reading.
        self.assert_found(self.study("compare", "moving"), ["moving", "local (in move_about)", "c"],
                          0.02)


class Live(StudyTest):
    def test_samples_feed_the_counters(self):
        self.require_perf_events()
        self.cacheblame("search", "-q", "--source", "timer", "--period", "50k", "--",
                        CACHEBLAME.parent / "examples" / "particles")
        report = self.report()
        self.assertEqual((report["source"], report["unit"]), ("timer", "stalls"))
        self.assertEqual(report["rows"][0]["name"], "wind")

    def test_a_recording_is_set_beside_the_simulation(self):
        self.require_perf_events()
        self.record(workload("studies", "graded"), ("--source", "faults", "-o", "faults.db"))
        report = self.study("compare", "graded", "--profile", "faults.db")
        for name in "abcdefg":
            self.assertEqual(estimate(report.row(name), "faults")["share"],
                             self.report("faults.db").row(name)["share"])
        self.assertIn("not of misses", " ".join(report["notes"]))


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


if __name__ == "__main__":
    harness.main()
