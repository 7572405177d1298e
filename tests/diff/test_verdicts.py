# SPDX-License-Identifier: MIT
"""`diff` gives a verdict only where its profiles support one."""
import os
import platform
import shutil
import signal

import harness
from harness import CACHES, FAULTS, OLD, PRELOAD, PROFILE, RECORD, SIM, example
from test_diff import DiffTest, FaultsTest

CACHE = "--cache", CACHES
# Does a tenth of its work and then fails, if it is told to.
FAILING = """
    #include <signal.h>
    int main(int argc, char **argv) {
        int status = atoi(argv[1]);
        touch(malloc(PAGES(500)), status ? 50 : 500);
        return status < 0 ? raise(-status) : status;
    }"""


class FailedRuns(FaultsTest):
    starts = RECORD, SIM

    def setUp(self):
        super().setUp()
        self.program = self.build("failing", FAILING)

    def run_both(self, before, after, start=RECORD):
        for status in before, after:
            self.record([self.program, status], start=start, status=status)

    def assert_withheld(self, *arguments, words):
        diff = self.diff(*arguments)
        self.assertEqual((diff["result"], diff["failed"]), ("withheld", False), diff["verdict"])
        self.assertRegex(diff["verdict"], words)
        result = self.cacheblame("diff", "--fail-above", "1000", *arguments, status=1)
        self.assertRegex(result.stderr, words)

    def test_another_status_or_a_signal(self):
        def check(start):
            killed = -signal.SIGTERM
            for status in 0, 1, 3, killed:
                options = (*CACHE, "--within", "main") if start == SIM else FAULTS
                self.record([self.program, status], options, start, status)
                os.rename(self.folder / PROFILE, self.folder / f"ended{status}.db")
            for before, after, words in ((0, 1, "status 1"), (3, 0, "status 3"),
                                         (0, killed, "signal"), (killed, killed, "signal")):
                self.assert_withheld(f"ended{before}.db", f"ended{after}.db", words=words)
        self.each_start(check)

    def test_a_program_that_always_exits_with_1(self):
        self.run_both(1, 1)
        self.assertNotEqual(self.diff("--fail-above", "50")["result"], "withheld")

    def test_bare_preload(self):
        if tuple(map(int, platform.release().split(".")[:2])) < (6, 15):
            self.skipTest("this kernel keeps no status for others than the parent")
        for after, words in (1, "status 1"), (-signal.SIGTERM, "signal"):
            self.run_both(0, after, PRELOAD)
            self.assert_withheld(words=words)

    def test_profiles_without_the_meta_keys(self):
        self.run_both(0, -signal.SIGTERM)
        self.edit("DELETE FROM meta WHERE key = 'signal'; PRAGMA user_version = 1")
        self.assert_withheld(words="signal")
        self.run_both(0, 1)
        self.edit("DELETE FROM meta WHERE key = 'exit_status'", OLD)
        self.assert_withheld(words="status 1")

    def test_cut_short(self):
        self.run_both(0, 0)
        self.edit("REPLACE INTO meta VALUES('state', 'running')")
        self.assert_withheld(words="only a part")

    def test_replays(self):
        self.require_tracer()
        for status in 0, 1:
            self.cacheblame("trace", "record", "-q", "--within", "main", "-o", f"{status}.trace",
                            self.program, status, status=status)
            self.cacheblame("sim", "-q", *CACHE, "--trace", f"{status}.trace", "-o", f"{status}.db")
        self.assert_withheld("0.db", "1.db", words="status 1")
        self.cacheblame("trace", "record", "-q", "--within", "main", "-o", "killed.trace",
                        self.program, -signal.SIGTERM, status=None)
        self.cacheblame("sim", "-q", *CACHE, "--trace", "killed.trace")
        self.assert_withheld("0.db", PROFILE, words="signal")
        os.truncate(self.folder / "0.trace", (self.folder / "0.trace").stat().st_size - 1)
        self.cacheblame("sim", "-q", *CACHE, "--trace", "0.trace", status=125)
        self.assert_withheld("0.db", PROFILE, words="only a part")

    def test_one_rank_of_a_job(self):
        for name, statuses in ("good", [0, 0, 0]), ("failed", [0, 2, 0]), ("short", [0, 0]):
            for rank, status in enumerate(statuses):
                self.record([self.program, status], (*FAULTS, "-o", f"{name}.db"), status=status,
                            env={"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": "3"})
        self.assert_withheld("good.db", "failed.db", words="status 0 and 2")
        self.assert_withheld("good.db", "short.db", words="its ranks")
        self.assert_withheld("good.db", "--vs", "good.db", "failed.db", words="status 0 and 2")


class Simulated(DiffTest):
    def setUp(self):
        super().setUp()
        self.require_tracer()

    def simulate(self, *programs):
        for program in programs:
            self.cacheblame("sim", "-q", "--cache", "generic", *example(program))

    def test_sorting_that_costs_more_than_it_saves_is_not_better(self):
        self.simulate("links", "links_fixed")
        diff = self.diff("--fail-above", "5", status=1)
        self.assertLess(diff["total"]["percent"], -50)
        self.assertGreater(diff["instructions"]["percent"], 50)
        self.assertEqual(diff["result"], "worse")
        self.assertIn("instructions", self.diff("--level", "L1")["verdict"])

    def test_the_estimated_time_decides(self):
        self.simulate("blur")
        shutil.copy(self.folder / PROFILE, self.folder / OLD)
        for waits, time, result in ((1.005, 1.015, "unchanged"), (0.5, 0.98, "unchanged"),
                                    (1.5, 0.9, "better"), (0.5, 1.1, "worse")):
            with self.subTest(waits=waits, time=time):
                shutil.copy(self.folder / OLD, self.folder / PROFILE)
                self.edit(f"UPDATE count SET value = CAST(value * {waits} AS INTEGER);"
                          f"UPDATE time SET cycles = cycles * {time}")
                diff = self.diff("--fail-above", "2", status=int(result == "worse"))
                self.assertEqual(diff["result"], result, diff["verdict"])
                self.assertAlmostEqual(diff["estimated_time"]["percent"], 100 * (time - 1), 2)
                if waits == 1.005:
                    self.assertEqual(self.diff("--level", "L1")["result"], "unchanged")


class Timed(DiffTest):
    """Scaled copies of one recording stand for runs, so that their spread is known."""

    def setUp(self):
        super().setUp()
        # Unlike a fresh recording, this one is sure to have samples in its first row.
        shutil.copy(harness.TESTS / "formats/1/sampled.db", self.folder / PROFILE)

    def runs(self, name, *factors, cpu_factor=None):
        for number, factor in enumerate(factors):
            shutil.copy(self.folder / PROFILE, self.folder / f"{name}{number}.db")
            samples = int(100000 * (cpu_factor or factor))
            self.edit(f"UPDATE count SET value = CAST(value * 1000 * {factor} AS INTEGER);"
                      f"REPLACE INTO meta VALUES('samples', {samples}), ('started', {number})",
                      f"{name}{number}.db")
        return [f"{name}{number}.db" for number in range(len(factors))]

    def test_too_few_runs_get_figures_and_no_verdict(self):
        before, after = self.runs("a", 1, 1, 1), self.runs("b", 2, 2)
        for arguments in [before[0], after[0]], [*before, "--vs", *after]:
            diff = self.diff(*arguments)
            self.assertEqual((diff["result"], round(diff["total"]["percent"])), ("withheld", 100))

    def test_judged_by_their_spread(self):
        before = self.runs("a", 1, 1.1, 0.9, 1.05, 0.95)
        for factors, result in (((1.1, 1.2, 1.0, 1.15, 1.05), "unclear"),
                                ((0.5, 0.55, 0.45, 0.5), "better"),
                                ((1.5, 1.6, 1.4, 1.5, 1.5), "worse"),
                                ((2, 2, 2, 2, 9), "worse"),
                                ((2, 2, 2, 9), "unclear"),
                                ((1, 1, 1, 1, 3.5), "unclear")):
            diff = self.diff(*before, "--vs", *self.runs("b", *factors))
            self.assertEqual(diff["result"], result, factors)
            for change in diff["total"], diff["cpu_time"], diff["rows"][0]:
                self.assertAlmostEqual(change["percent"], 100 * sum(factors) / len(factors) - 100,
                                       delta=0.1)
                self.assertEqual(change["within_noise"], result == "unclear")
        narrowed = self.diff("--time", "0%-100%", *before, "--vs", *self.runs("b", 2, 2, 2))
        self.assertEqual(narrowed["result"], "withheld")

    def test_time_that_leaves_memory_for_other_instructions(self):
        diff = self.diff("--fail-above", "5", *self.runs("a", 1, 1, 1), "--vs",
                         *self.runs("b", 0.2, 0.2, 0.2, cpu_factor=2), status=1)
        self.assertEqual(diff["result"], "worse")

    def test_time_in_the_kernel_counts_if_both_sides_have_it(self):
        before, after = self.runs("a", 1, 1, 1), self.runs("b", 1.1, 1.1, 1.1)
        user = self.diff(*before, "--vs", *after)["cpu_time"]["before"]
        for files, kernel, result, percent in ((before, user, "worse", 10),
                                               (after, 0, "better", -45)):
            for name in files:
                self.edit(f"INSERT INTO meta VALUES('kernel_ns', {kernel})", name)
            diff = self.diff(*before, "--vs", *after)
            self.assertEqual(diff["result"], result)
            self.assertAlmostEqual(diff["cpu_time"]["percent"], percent, delta=0.1)
        self.assertIn("time in the kernel", diff["verdict"])
        self.assertEqual([diff["kernel_time"][side] for side in ("before", "after")], [user, 0])
        self.edit("DELETE FROM meta WHERE key = 'kernel_ns'", before[1])
        self.assertIsNone(self.diff(*before, "--vs", *after)["kernel_time"])

    def test_unsteady_time_in_the_kernel_hides_no_change_that_it_does_not_undo(self):
        user = self.diff(*self.runs("a", 1, 1, 1), "--vs", *self.runs("b", 1))["cpu_time"]["before"]
        for shift, verdict in (0, "Better: user CPU time fell by 50"), (0.4, "No clear change"):
            before, after = self.runs("a", 1, 1, 1), self.runs("b", 0.5, 0.5, 0.5)
            for name, factor in zip(before + after, (0, 0, 1, shift, shift, 1 + shift)):
                self.edit(f"INSERT INTO meta VALUES('kernel_ns', {int(user * factor)})", name)
            self.assertRegex(self.diff(*before, "--vs", *after)["verdict"], f"^{verdict}")

    def test_a_command_has_its_time_in_the_kernel(self):
        self.require_perf_events()
        self.record(["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=8000"],
                    ("--source", "timer"))
        self.assertGreater(self.meta("kernel_ns"), 10e6)

    def test_a_run_cannot_stand_for_two(self):
        shutil.copy(self.folder / PROFILE, self.folder / "copy.db")
        self.assert_one_line(self.cacheblame("diff", PROFILE, "--vs", PROFILE, "copy.db", status=2),
                             "copy.db", "again")


class Repeat(FaultsTest):
    def repeat(self, runs, *command, **options):
        return self.record(command, (*FAULTS, "--repeat", runs), **options)

    def test_diff_takes_the_mean(self):
        program = self.build("pages", """int main(int argc, char **argv) {
            char *table = malloc(PAGES(500));
            touch(table, atoi(argv[1]));
        }""")
        self.repeat(3, program, 400)
        self.assertEqual(self.report().row("table")["value"], 1200)
        self.repeat(4, program, 100)
        diff = self.diff()
        self.assertEqual([profile["runs"] for profile in diff["profiles"]], [3, 4])
        self.assertEqual([diff.row("table")[key] for key in ("before", "after")], [400, 100])
        self.assertEqual(diff["result"], "better")

        # Among other files, each of the runs counts as one profile.
        self.record([program, 500], (*FAULTS, "-o", "once.db"))
        os.rename(self.folder / OLD, self.folder / "thrice.db")
        merged = self.report("once.db", "thrice.db", PROFILE)
        table = merged.row("table")
        self.assertEqual((merged["profiles"], merged["notes"]), (8, []))
        self.assertEqual([table[key] for key in ("value", "min", "max", "max_file", "present_in")],
                         [2100, 100, 500, "once.db", 8])
        self.assertEqual(self.report("thrice.db", PROFILE).row("table")["max_file"],
                         "run 1 of thrice.db")

    def test_report_does_not_replace_the_runs_as_it_would_a_merge(self):
        self.repeat(2, "true")
        self.repeat(3, "true")
        self.assert_one_line(self.cacheblame("report", "-o", PROFILE, OLD, status=2), "overwrite")
        self.assertEqual(self.report()["profiles"], 3)

    def test_each_run_starts_alike(self):
        self.write("input", "the input\n")
        command = "sh", "-c", "cat; ulimit -n; ls /proc/self/fd; grep Sig[BI] /proc/self/status"
        outputs = []
        for run in lambda **options: self.execute(command, **options), (
                lambda **options: self.repeat(3, *command, **options)):
            with open(self.folder / "input") as file:
                outputs.append(run(stdin=file).stdout)
        self.assertEqual(outputs[1], 3 * outputs[0])

    def test_a_run_that_ends_otherwise_is_the_last(self):
        self.repeat(3, "false", status=1)
        self.assertEqual(self.report()["profiles"], 3)
        self.repeat(5, "sh", "-c", "mkdir once 2>/dev/null", status=1)
        self.assertEqual(self.report()["profiles"], 2)
        self.assertEqual(self.diff()["result"], "withheld")

    def test_a_run_that_a_signal_cuts_is_no_whole_run(self):
        script = ("trap 'exit 0' TERM; echo >>runs; [ $(wc -l <runs) -lt $0 ] && exit;"
                  "echo waiting; while :; do sleep 0.01; done")
        for cut_run, runs, complete in (3, 2, True), (1, 1, False):
            process = self.spawn_recording(["sh", "-c", script, cut_run], (*FAULTS, "--repeat", 5))
            process.stdout.readline()
            process.terminate()
            self.finish(process)
            report = self.report()
            self.assertEqual((report["profiles"], report["complete"]), (runs, complete))

    def test_data_that_comes_through_a_pipe_is_refused_however_late(self):
        process = self.spawn_recording(["sh", "-c", "echo waiting; cat"], (*FAULTS, "--repeat", 3))
        process.stdout.readline()
        self.assert_one_line(self.finish(process, 125, input="late\n"), "pipe")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_refusals(self):
        self.assert_one_line(self.repeat(3, "./absent", status=127), "./absent")
        self.assert_one_line(self.cacheblame("record", "-r", "3", "-p", "1", status=125), "-p")
        ranks = {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"}
        self.assert_one_line(self.repeat(3, "true", env=ranks, status=125), "--vs")
        self.assertEqual(list(self.folder.iterdir()), [])
