# SPDX-License-Identifier: MIT
"""The time model's bounds, blame and advice, against a fixed description and never a clock."""
import json

import harness
from harness import PROFILE, workload

ROUNDS, VISITS = 300000, 100000
# With 1 GHz, a nanosecond is a cycle.
MACHINE = {
    "base": "generic", "name": "fixed", "ghz": 1, "cache": "L1=32K:8:64,L2=1M:16:64",
    "misprediction_cycles": 20, "vector_forwarding_cycles": 8, "prefetched_streams": 16,
    "tlb_entries": 1024, "near_walk_ns": 100, "far_walk_ns": 100, "walk_overlap": 10,
    "page_fault_ns": 1000,
    "levels": {"memory": {"latency_ns": 300, "overlap": 10, "read_gb_per_s": 8,
                          "write_gb_per_s": 8, "stride_overlap": 10}},
    "classes": {"float_add": {"latency_cycles": 3},
                "float_divide_64": {"unit_cycles": {"float divider": 5}}}}


class TimeTest(harness.TracerTest):
    def setUp(self):
        super().setUp()
        self.describe("machine.json")

    def describe(self, file, **changes):
        (self.folder / file).write_text(json.dumps({**MACHINE, **changes}))

    def sim(self, *arguments, options=(), profile=PROFILE):
        self.cacheblame("sim", "-q", "--machine", "machine.json", "-o", profile, *options, "--",
                        *workload("time_loops", *map(str, arguments)))

    def loop(self, function, profile=PROFILE):
        """Returns the function's hottest loop."""
        loops = self.report("--costs", profile)["loops"]
        return next(loop for loop in loops if loop["function"] == function)

    def node(self, name):
        return next(node for node in self.report("--costs")["tree"]["nodes"]
                    if node["name"] == name)

    def shares(self, name):
        node = self.node(name)
        return {cause["name"] or cause["cause"]: cause["seconds"] / node["seconds"]
                for cause in node["causes"]}

    def pieces(self, kind, profile=PROFILE):
        report = self.report(profile)
        return [piece for piece in report["code_advice"] + [
            piece for row in report["rows"] for piece in row["advice"]] if piece["kind"] == kind]

    def assert_near(self, value, expected, tolerance=0.05):
        self.assertAlmostEqual(value / expected, 1, delta=tolerance, msg=f"{value}, {expected}")

    def check_gain(self, piece, tolerance):
        """The profile before the fix is the old one."""
        diff = self.diff()
        self.assertEqual(diff["result"], "better")
        self.assert_near(piece["gain"]["share"], -diff["estimated_time"]["percent"] / 100,
                         tolerance)


class Bounds(TimeTest):
    seconds = 4

    def test_a_recurrence(self):
        for options in [], ["--within", "additions"], ["--tracer", "valgrind"]:
            with self.subTest(options=options):
                if "valgrind" in options:
                    self.require_valgrind()
                self.sim("additions", options=options)
                loop = self.loop("additions")
                self.assert_near(loop["rounds"], ROUNDS)
                self.assert_near(loop["seconds"], 9e-9 * ROUNDS)
                self.assertEqual((loop["limit"], loop["limited_by_memory"]), ("recurrence", False))
                self.assert_near(loop["mix"]["float_add"], 3, 0.001)
                graph = loop["round"]
                self.assertEqual([graph[key] for key in
                                  ("recurrence_bound", "resource_bound", "unit", "schedule")],
                                 [9, 1.5, "float adders", 9])
                cycle = [graph["dependences"][index] for index in graph["recurrence"]]
                self.assertEqual(sorted((edge["latency"], edge["distance"]) for edge in cycle),
                                 [(3, 0), (3, 0), (3, 1)])
        self.assert_near(self.shares("additions")["dependences"], 7.5 / 9)
        [piece] = self.pieces("recurrence")
        self.assert_near(piece["gain"]["seconds"], 7.5e-9 * ROUNDS, 0.1)
        self.assertIn("not limited by memory", self.cacheblame("report", "--costs").stdout)

    def test_a_busy_unit(self):
        self.sim("divisions")
        loop = self.loop("divisions")
        self.assertEqual((loop["limit"], loop["unit"]), ("unit", "float divider"))
        self.assertEqual((loop["round"]["resource_bound"], loop["round"]["schedule"]), (10, 10))
        self.assert_near(loop["cycles"], 10)
        self.assert_near(self.shares("divisions")["float divider"], 1)
        [piece] = self.pieces("busy_unit")
        self.assertIn("reciprocal", piece["suggestion"])
        self.assertEqual(self.pieces("recurrence"), [])

    def test_a_recurrence_through_memory_has_its_distance(self):
        self.sim("through_memory")
        loop = self.loop("through_memory")
        self.assertEqual(loop["round"]["recurrence_bound"], (8 + 3) / 2)
        self.assert_near(loop["cycles"], 5.5)
        self.assertIn("through memory", self.pieces("recurrence")[0]["suggestion"])

    def test_half_of_the_random_branches_are_mispredicted(self):
        self.sim("random_branch")
        self.assertEqual(self.loop("random_branch")["limit"], "branches")
        [(mispredictions,)] = self.query("SELECT total(mispredictions) FROM edge")
        self.assert_near(mispredictions, ROUNDS / 2, 0.1)
        self.assert_near(self.shares("random_branch")["branches"]
                         * self.node("random_branch")["seconds"], 20e-9 * ROUNDS / 2, 0.2)

    def test_time_is_summed_upwards_and_over_rows(self):
        self.sim("callers")
        report = self.report("--costs", "--all")
        nodes = report["tree"]["nodes"]
        self.assert_near(sum(node["seconds"] for node in nodes if node["parent"] is None),
                         report["seconds"], 0.001)
        self.assert_near(self.node("callers")["seconds"], 4 * ROUNDS * 5.5e-9)
        self.assert_near(self.report("--by", "function").row("through_memory")["seconds"],
                         4 * ROUNDS * 5.5e-9)
        self.assert_near(self.report("--costs", "--function", "through_memory")["seconds"],
                         4 * ROUNDS * 5.5e-9)
        by_object = self.report("--all")
        self.assert_near(sum(row["seconds"] for row in by_object["rows"]),
                         by_object["total"] / by_object["hertz"], 0.001)

    def test_the_same_run_has_the_same_time(self):
        for _ in range(2):
            self.sim("random_branch")
        self.assertEqual(self.diff("--fail-above", "0")["estimated_time"]["change"], 0)

    def test_what_has_no_code_is_refused(self):
        self.sim("additions", 10)
        for options in ["--object", "*"], ["--level", "L1"], ["--tree"], ["--format", "csv"]:
            self.assert_one_line(self.cacheblame("report", "--costs", *options, status=2),
                                 "--costs")
        self.cacheblame("sim", "-q", "--cache", "32K:8:64", "--", "true")
        self.assert_one_line(self.cacheblame("report", "--costs", status=2), "two cache levels")
        self.assertIsNone(self.report()["seconds"])


class Parts(TimeTest):
    seconds = 4

    def test_only_marked_parts_move_the_excerpts_apart(self):
        for others in 200000, 210000:
            self.sim("marked", others)
            self.assert_near(self.loop("additions")["rounds"], 100000, 0.15)
        self.assertEqual(self.diff("--fail-above", "1")["result"], "unchanged")
        self.assertIn("counted part", self.pieces("recurrence")[0]["gain"]["text"])

    def test_skip_and_limit(self):
        self.sim("through_memory", 3000000, options=["--skip", "5000000", "--limit", "20000"])
        self.assert_near(self.loop("through_memory")["rounds"], 10000)
        self.sim("chase")
        self.sim("chase", options=["--limit", "1000000000"])
        self.assertEqual(self.diff()["result"], "unchanged")

    def test_spin_waits_are_left_out(self):
        self.sim("additions")
        self.sim("spin")
        self.assert_near(self.report()["seconds"], self.report(harness.OLD)["seconds"], 0.1)
        self.assertIn("without spin-waits", self.cacheblame("report").stdout)

    def test_only_touched_pages_fault(self):
        self.sim("arena", 4000)
        self.assert_near(self.node("(page faults)")["seconds"], 256e-6, 0.6)

    def test_generated_code_decides_no_verdict(self):
        for rounds in ROUNDS, 2 * ROUNDS:
            self.sim("generated", rounds)
        self.assertIsNone(self.diff()["estimated_time"])
        self.assertIn("only a guess", self.cacheblame("report").stdout)

    def test_a_long_loop_without_accesses_has_little_noise(self):
        for rounds in 10000000, 10600000:
            self.sim("additions", rounds)
        self.assertEqual(self.diff()["result"], "worse")

    def test_other_clocks_are_not_summed(self):
        self.sim("additions", 10, profile="slow.db")
        self.describe("machine.json", ghz=2)
        self.sim("additions", 10)
        self.assert_one_line(self.cacheblame("report", PROFILE, "slow.db", status=2), "clock")


class Memory(TimeTest):
    seconds = 4

    def test_a_chase_pays_the_latency_and_a_gather_overlaps(self):
        self.sim("gather")
        self.assert_near(self.loop("collect")["seconds"], 30e-9 * VISITS, 0.1)
        self.sim("chase")
        loop = self.loop("follow")
        self.assert_near(loop["seconds"], (300 + 100 * 7 / 8) * 1e-9 * VISITS, 0.1)
        self.assertEqual((loop["limit"], loop["limited_by_memory"]), ("memory", True))
        self.assert_near(self.shares("follow")["walks"], 87.5 / 387.5, 0.15)
        self.assert_near(self.node("(page faults)")["seconds"], 8192e-6)
        self.assertEqual(self.pieces("prefetch") + self.pieces("recurrence"), [])

    def test_huge_pages(self):
        self.sim("chase")
        [piece] = self.pieces("huge_pages")
        if self.execute(workload("time_loops", "huge"), status=None).returncode:
            self.skipTest("this kernel has no transparent huge pages")
        self.sim("huge")
        self.check_gain(piece, 0.1)
        self.assertEqual(self.pieces("huge_pages"), [])
        self.describe("machine.json", huge_page_bytes=2 << 20)
        self.sim("chase")
        self.assertEqual(self.diff()["result"], "unchanged")

    def test_a_prefetch(self):
        self.sim("work", 0)
        [piece] = self.pieces("prefetch")
        self.assertIn(piece["distance"], (16, 32))
        self.sim("work", piece["distance"])
        self.check_gain(piece, 0.15)
        self.assertEqual(self.pieces("prefetch"), [])
        # The line is still fetched, so the loop is no faster than memory.
        self.assertGreater(self.loop("work")["cycles"], 0.9 * 30)

    def test_a_search_cannot_prefetch(self):
        self.sim("search")
        self.assertEqual(self.loop("search")["limit"], "memory")
        self.assertEqual(self.pieces("prefetch"), [])

    def test_streams(self):
        self.sim("streams", 48)
        [piece] = self.pieces("streams")
        self.assertEqual(self.loop("sweep")["streams"], 48)
        self.sim("streams", 12)
        self.check_gain(piece, 0.25)
        self.assertEqual(self.pieces("streams"), [])
        loop = self.loop("sweep")
        self.assert_near(loop["needed_gb_per_s"]["memory"], 64 / loop["code_cycles"], 0.2)


class OtherMachines(TimeTest):
    seconds = 5

    def predict(self, *arguments, **options):
        return self.cacheblame("predict", "-q", "-o", "other.db", *arguments, **options)

    def test_a_prediction_is_near_a_simulation_of_that_machine(self):
        self.describe("large.json", name="large", ghz=2, cache="L1=32K:8:64,L2=64M:16:64")
        self.cacheblame("sim", "-q", "--machine", "large.json", "-o", "large.db", "--",
                        *workload("time_loops", "chase"))
        self.sim("chase", options=["--reuse"])
        self.predict("--machine", "large.json")
        report = self.report("other.db")
        self.assertEqual((report["unit"], report["machine"]), ("cycles", "large"))
        self.assert_near(report["seconds"], self.report("large.db")["seconds"], 0.1)
        diff = self.diff(PROFILE, "other.db")
        self.assertEqual(diff["result"], "better")
        self.assert_near(diff["total"]["before"], 2 * self.report()["total"], 0.001)
        self.predict("other.db")
        self.assertEqual((self.report("other.db")["unit"], self.report("other.db")["seconds"]),
                         ("misses", None))

    def test_without_distances_the_misses_stay(self):
        self.sim("additions")
        self.describe("fast.json", ghz=3)
        self.predict("--machine", "fast.json")
        self.assert_near(self.loop("additions", "other.db")["seconds"], 3e-9 * ROUNDS)
        self.assertEqual(self.report("other.db")["notes"], [])
        self.predict("--machine", "zen4", "other.db")
        self.assertIn("not of the caches of zen4", self.report("other.db")["notes"][0])
        self.assert_one_line(self.predict("--machine", "zen44", status=2), "zen44")

    def test_another_size(self):
        sizes = 20000, 30000, 40000, 60000
        for size in sizes:
            self.sim("divisions", size, options=["--reuse"], profile=f"{size}.db")
        self.predict("--machine", "machine.json", "--size", "200000",
                     *(f"{size}:{size}.db" for size in sizes))
        self.assert_near(self.loop("divisions", "other.db")["seconds"], 10e-9 * 200000, 0.01)

    def test_a_replay_is_compared_by_its_misses(self):
        self.sim("additions", 100)
        self.cacheblame("trace", "record", "-q", "--", *workload("time_loops", "additions", "100"))
        self.cacheblame("sim", "-q", "--machine", "machine.json", "--trace", "cacheblame.trace")
        self.assertIsNone(self.report()["seconds"])
        diff = self.diff()
        self.assertEqual((diff["level"], diff["result"]), ("L2", "unchanged"))
