# SPDX-License-Identifier: MIT
"""Descendants are followed, any end leaves a profile, and the program notices nothing."""
import os
import pathlib
import signal

import harness
from harness import PRELOAD, PROFILE, RECORD, workload


def scenario(name):
    return workload("processes", name)


class Descendants(harness.SamplingTest):
    def test_children_use_inherited_blocks(self):
        self.check_counts(scenario("children"))
        report = self.report("--by", "process")
        for name, faults in ("elder", 200), ("younger", 150):
            top = report.row(name)["objects"][0]
            self.assertEqual((top["name"], top["value"]), (f"for_{name}", faults))

    def test_fork_while_threads_allocate(self):
        self.check_counts(scenario("fork_storm"))

    def test_ways_to_run_another_program(self):
        for way in "exec", "exec_in_thread", "vfork", "posix_spawn", "system":
            with self.subTest(way):
                self.assertEqual(self.check_counts(scenario(way))["notes"], [])

    def test_shell_scripts(self):
        script = self.folder / "script"
        for shell in "sh", "bash":
            with self.subTest(shell):
                self.require_tools(shell)
                script.write_text(f'#!/usr/bin/env {shell}\ncd /\n"$@" | cat\nexit 5\n')
                script.chmod(0o755)
                self.check_counts([script, *workload("pages", "basic")], status=5)

    def outlive_command(self, start):
        """Returns a shell that has ended, and the first line of its child, which goes on."""
        shell = self.spawn_recording(["sh", "-c", 'exec 3<&0; "$@" <&3 &', "sh",
                                      *scenario("patient")], start=start)
        output = shell.stdout.readline()
        self.assertEqual(shell.wait(harness.TIMEOUT), 0)
        return shell, output

    def test_record_says_that_processes_were_left_running(self):
        shell, _ = self.outlive_command(RECORD)
        self.assertIn("left processes running", " ".join(self.report()["notes"]))
        self.assertIn("first_area", self.finish(shell).stdout)

    def test_preload_follows_processes_that_were_left_running(self):
        shell, output = self.outlive_command(PRELOAD)
        self.assertFalse(self.report()["complete"])
        output += self.finish(shell).stdout
        harness.wait_until(lambda: self.report()["complete"], "the end of the recording")
        self.assertIn("first_area", output)
        self.assert_expected(output, self.report())

    def test_cleared_environment_is_noted(self):
        def check(start):
            _, report = self.profile_unharmed(["env", "-i", *workload("pages", "basic")], start)
            self.assertEqual(report.row("global_table")["value"], 50)
            self.assertRegex(" ".join(report["notes"]), "pages did not load.*environment")
        self.each_start(check)


class Endings(harness.SamplingTest):
    def test_exit_without_clean_up(self):
        self.check_counts(scenario("_exit"), status=3)

    def test_abort(self):
        self.check_counts(scenario("abort"), status=-signal.SIGABRT)

    def test_sigkill(self):
        self.check_counts(scenario("kill"), status=-signal.SIGKILL)

    def check_signal(self, start, send, number):
        process = self.spawn_recording(scenario("patient"), start=start)
        output = process.stdout.readline()
        send(process.pid, number)
        self.assertEqual(process.wait(harness.TIMEOUT), -number)
        report = self.report()
        self.assertTrue(report["complete"])
        self.assert_expected(output, report)

    def test_sigint_to_the_group(self):
        self.each_start(lambda start: self.check_signal(start, os.killpg, signal.SIGINT))

    def test_report_waits_for_the_profile_of_a_short_program(self):
        for _ in range(30):
            output = self.record(scenario("work"), start=PRELOAD).stdout
            report = self.report()
            self.assertTrue(report["complete"])
            self.assert_expected(output, report)

    def test_sigterm_to_record_reaches_the_program(self):
        self.check_signal(RECORD, os.kill, signal.SIGTERM)

    def find_writer(self):
        """Returns the id of the process that has this test's profile open."""
        for link in pathlib.Path("/proc").glob("[0-9]*/fd/*"):
            try:
                if os.readlink(link) == str(self.folder / PROFILE):
                    return int(link.parts[2])
            except OSError:
                pass
        return None

    def test_program_outlives_a_killed_collector(self):
        def check(start):
            process = self.spawn_recording(scenario("patient"), start=start)
            output = process.stdout.readline()
            os.kill(harness.wait_until(self.find_writer, "the collector"), signal.SIGKILL)
            output += self.finish(process, 0 if start == PRELOAD else -signal.SIGKILL).stdout
            self.assertEqual(output, self.execute(scenario("patient")).stdout)
            report = self.report()
            self.assertFalse(report["complete"])
            self.assertIn("cut short", " ".join(report["notes"]))
        self.each_start(check)


class Unnoticed(harness.SamplingTest):
    def test_no_child_thread_descriptor_or_handler(self):
        self.check_counts(scenario("alone"))

    def test_descriptors_closed_and_reused_in_another_folder(self):
        self.check_counts(scenario("reused_descriptors"))

    def test_standard_streams(self):
        def check(start):
            result = self.record(["sh", "-c", "cat; echo error >&2; exit 42"], start=start,
                                 status=42, input="input\n")
            self.assertEqual((result.stdout, result.stderr), ("input\n", "error\n"))
        self.each_start(check)

    def test_subreaper(self):
        launcher = workload("launcher", "subreaper")
        output = self.record(scenario("alone"), start=PRELOAD, launcher=launcher).stdout
        self.assertIn("subreaper 1", output)
        self.assertEqual(output, self.execute([*launcher, *scenario("alone")]).stdout)
        self.assert_expected(output, self.report())


class Namespaces(harness.SamplingTest):
    UNSHARE = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]

    def setUp(self):
        super().setUp()
        self.require_tools("unshare")
        if self.execute([*self.UNSHARE, *workload("perf_probe")], status=None).returncode:
            self.skipTest("this user cannot profile in a PID namespace")

    def test_profiler_starts_as_pid_1(self):
        def check(start):
            output = self.record(scenario("alone"), start=start, launcher=self.UNSHARE).stdout
            self.assertEqual(output, self.execute([*self.UNSHARE, *scenario("alone")]).stdout)
            report = self.report()
            self.assertTrue(report["complete"])
            self.assert_expected(output, report)
        self.each_start(check)

    def test_program_enters_a_namespace(self):
        self.check_counts([*self.UNSHARE, *scenario("children")])


if __name__ == "__main__":
    harness.main()
