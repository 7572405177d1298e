# SPDX-License-Identifier: MIT
"""What bursts find in programs whose answers are known.

The bounds are wide, since other machines' neighbours share the real caches. scripts/bench has the
close comparisons.
"""
import os
import shutil
import sqlite3

import harness
from harness import CACHEBLAME, PRELOAD, workload

DENSE = ("--source", "bursts", "--burst-interval", "1ms")
NO_PERF = workload("launcher", "no-perf")


class BurstTest(harness.EndToEndTest):
    alone = True

    def setUp(self):
        super().setUp()
        self.require_tracer()


class Levels(BurstTest):
    seconds = 4

    def levels(self, *arguments):
        self.record(workload("bursts_levels", *arguments), DENSE)
        return self.report("--level", "L1").row("lines")["levels"]

    def from_memory(self, levels):
        if "L3" not in levels:
            self.skipTest("the clock does not tell L3 from memory")
        return levels["L3"]["misses"] / levels["L1"]["misses"]

    def test_what_fits_l2_does_not_come_from_memory(self):
        for walk, line_use in ("sweep", 1), ("chase", 1 / 8):
            levels = self.levels(walk, 128, 300)
            self.assertLess(self.from_memory(levels), 0.2)
            self.assertAlmostEqual(levels["L1"]["line_use"], line_use, delta=0.05)
            self.assertEqual((levels["L1"]["basis"], levels["L3"]["basis"]), ("simulated", "timed"))

    def test_a_sweep_of_memory_is_prefetched_and_a_gather_is_waited_for(self):
        hidden = {}
        for walk in "sweep", "gather":
            levels = self.levels(walk, 512 << 10, 1000)
            self.assertGreater(self.from_memory(levels), 0.3)
            hidden[walk] = levels["L3"]["prefetched"] / levels["L3"]["misses"]
        self.assertGreater(hidden["sweep"], hidden["gather"])

    def test_recursion_has_misses_as_loops_do(self):
        self.assertGreater(self.levels("recurse", 128, 1)["L1"]["misses"], 2 ** 24 / 200)

    def test_what_fits_l1_is_set_apart(self):
        self.record(workload("bursts_levels", "chase", 8, 300), DENSE)
        self.assertTrue(self.report().row("lines")["likely_hits"])


class Commands(BurstTest):
    def test_compare_sets_the_first_level_beside_the_exact_one(self):
        command = workload("bursts_levels", "sweep", 128, 100)
        self.record(command, (*DENSE, "-o", "bursts.db"))
        self.cacheblame("compare", "-q", "--cache", "L1=32K:8:64", "--profile", "bursts.db", "--",
                        *command)
        first = self.report()["rows"][0]
        [found] = [entry for entry in first["estimates"] if entry["method"] == "bursts"]
        self.assertEqual(first["name"], "lines")
        self.assertAlmostEqual(found["share"], first["exact"], delta=0.1)

    def test_runs_merge_on_the_levels_that_all_of_them_told_apart(self):
        self.record(workload("bursts_levels", "gather", 64 << 10, 200), (*DENSE, "-o", "all.db"))
        shutil.copy(self.folder / "all.db", self.folder / "fewer.db")
        levels = self.report("all.db").row("lines")["levels"]
        if len(levels) < 2:
            self.skipTest("the clock tells no level")
        lost = list(levels)[1]
        with sqlite3.connect(self.folder / "fewer.db") as database:
            query = "SELECT id FROM metric WHERE level = ? ORDER BY id DESC"
            for [metric] in database.execute(query, [lost]).fetchall():
                for table, column in (("metric", "id"), ("count", "metric"),
                                      ("position", "metric")):
                    database.execute(f"DELETE FROM {table} WHERE {column} = ?", [metric])
                    for later in range(metric + 1, 20):
                        database.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?",
                                         [later - 1, later])
        database.close()
        expected = {name: 2 * level["misses"] for name, level in levels.items() if name != lost}
        for files in ("all.db", "fewer.db"), ("fewer.db", "all.db"):
            report = self.report(*files)
            self.assertIn("A level is left out", report.notes)
            merged = report.row("lines")["levels"]
            self.assertEqual({name: level["misses"] for name, level in merged.items()}, expected)

    def test_misses_that_one_burst_gave_are_noise(self):
        self.record(workload("bursts_levels", "chase", 128, 100), (*DENSE, "-o", "few.db"))
        shutil.copy(self.folder / "few.db", self.folder / "many.db")
        for name, misses in ("few.db", 5), ("many.db", 27000):
            with sqlite3.connect(self.folder / name) as database:
                key = "metric, object, location, thread, offset, slice"
                database.execute(f"DELETE FROM count WHERE metric > 0 AND ({key}) <>"
                                 f" (SELECT {key} FROM count WHERE metric = 1)")
                database.execute("UPDATE count SET value = ?1, squares = ?1 * ?1 WHERE metric = 1",
                                 [misses])
            database.close()
        self.assertTrue(self.diff("few.db", "many.db")["levels"]["L1"]["within_noise"])
        verdict = self.diff("--level", "L1", "few.db", "many.db")["verdict"]
        self.assertRegex(verdict, "^No clear change: estimated L1 misses")

    def test_diff_has_the_cpu_time_of_either_source(self):
        self.require_perf_events()
        for source in "timer", "bursts":
            self.record(workload("bursts_levels", "chase", 128, 200),
                        ("--source", source, "-o", source))
        times = self.diff("timer", "bursts")["cpu_time"]
        for side in "before", "after":
            self.assertAlmostEqual(times[side], 200e6, delta=100e6)


class Advice(BurstTest):
    seconds = 4

    def test_the_kinds_that_the_simulator_finds(self):
        for example, length, name, kind in (("weather", 6, "temperature", "conflict"),
                                            ("blur", 4, "image", "conflict"),
                                            ("sessions", 4000000, "sessions", "line_use"),
                                            ("links", 20, "scores", "irregular"),
                                            ("signal", 128, "recording", "streaming")):
            with self.subTest(example):
                self.record(workload(f"bursts_{example}", length), DENSE)
                pieces = self.report("--level", "L1").row(name)["advice"]
                self.assertIn(kind, [piece["kind"] for piece in pieces])

    def test_sharing(self):
        if len(os.sched_getaffinity(0)) < 2:
            self.skipTest("threads cannot run at once")
        shared = {}
        for layout in "same", "adjacent", "padded":
            self.record(workload("bursts_parties", layout), ("--source", "bursts"))
            first = self.report("--level", "L1", "--top", "1000").row("counters")["levels"]["L1"]
            shared[layout] = first["true_sharing"] > 0, first["false_sharing"] > 0
        self.assertEqual(shared, {"same": (True, False), "adjacent": (False, True),
                                  "padded": (False, False)})

    def test_lines_that_threads_write_in_turn_are_ranked_although_no_burst_saw_them_wait(self):
        self.record(workload("hot_lines"), DENSE, preexec_fn=harness.stay_on_one_processor)
        self.assertFalse(self.report().row("atomic_counters")["likely_hits"])

    def test_a_run_without_a_burst_shows_no_misses(self):
        self.record(workload("bursts_levels", "chase", 128, 100), DENSE)
        self.assertRegex(self.cacheblame("report").stdout, r"share .* L1 miss")
        with sqlite3.connect(self.folder / harness.PROFILE) as profile:
            profile.execute("UPDATE meta SET value = 0 WHERE key = 'bursts'")
        self.assertNotRegex(self.cacheblame("report").stdout, r"share .* L1 miss")
        shutil.copy(self.folder / harness.PROFILE, self.folder / harness.OLD)
        self.assertEqual(self.diff()["levels"], {})


class Starts(BurstTest):
    seconds = 4

    def check_family(self, **options):
        self.record(["sh", "-c", '"$@"; true', "sh", *workload("bursts_parties", "family")], DENSE,
                    **options)
        for level in ("--level", "L1"), ():
            report = self.report(*level)
            self.assertEqual(report["source"], "bursts")
            self.assertEqual([row["name"] for row in report["rows"][:2]], ["inherited", "kept"])
            self.assertAlmostEqual(report.row("inherited")["share"], 0.75, delta=0.2)

    def test_each_process_has_its_share(self):
        self.check_family()

    def test_without_perf_events(self):
        self.check_family(launcher=NO_PERF)

    def test_the_bare_preload_without_perf_events(self):
        self.check_family(launcher=NO_PERF, start=PRELOAD)

    def test_auto_takes_bursts_where_perf_events_are_refused(self):
        self.record(workload("bursts_levels", "sweep", 128, 50), (), launcher=NO_PERF)
        self.assertEqual(self.report()["source"], "bursts")

    def test_a_running_process_on_request(self):
        process = self.spawn(workload("bursts_levels", "gather", 4096, 60000))
        attach = [*NO_PERF, CACHEBLAME, "record", "-q", "-p", process.pid, "--duration", "0.3s"]
        self.assertIn("--source bursts", self.execute(attach, status=125).stderr)
        self.execute([*attach, *DENSE])
        self.assertGreater(self.report("--level", "L1")["rows"][0]["share"], 0.9)
        self.assertIsNone(process.poll())

    def test_the_timer_stands_in_where_ptrace_is_refused(self):
        self.require_perf_events()
        launcher = workload("native_processes", "without_ptrace")
        command = workload("bursts_levels", "sweep", 128, 50)
        self.assertIn("ptrace is refused",
                      self.record(command, DENSE, launcher=launcher, status=125).stderr)
        self.record(command, (), launcher=launcher)
        report = self.report()
        if report["fallback"]:
            self.assertEqual(report["source"], "timer")
            self.assertIn("ptrace is refused", report.notes)
