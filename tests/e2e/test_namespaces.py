# SPDX-License-Identifier: MIT
"""PID namespaces, in which the program, the profiler and /proc have different ids for a process."""
import os
import pathlib
import shlex

import harness
from harness import CACHEBLAME, PRELOAD, RECORD, SIM, example, workload

KEEPING_PROC = ["unshare", "--map-root-user", "--pid", "--fork"]
UNSHARE = [*KEEPING_PROC, "--mount-proc"]
# Leaves the profiler an outer /proc, in which the ids of its children belong to other processes.
UNDER_STRANGERS = [*UNSHARE, "sh", "-c", 'for _ in 1 2 3 4 5; do sleep 600 & done; "$@"', "sh",
                   *KEEPING_PROC]


def scenario(name):
    return workload("processes", name)


def line(*words):
    return shlex.join(map(str, words))


class NamespaceTest(harness.PitfallTest):
    def setUp(self):
        super().setUp()
        self.require_tools("unshare")
        if self.execute([*UNDER_STRANGERS, *workload("perf_probe")], status=None).returncode:
            self.skipTest("this user cannot profile in a PID namespace")

    def assert_all_followed(self):
        self.assertNotRegex(self.report().notes, "did not load|are missing")


class Program(NamespaceTest):
    seconds = 8
    TWO_AT_ONCE = ["sh", "-c", f"""{line(*KEEPING_PROC, *workload("threads", "named"))} &
                                   {line(*UNSHARE, *scenario("children"))}; wait"""]

    def test_the_program_enters_a_namespace(self):
        self.check_counts([*UNSHARE, *scenario("children")])
        self.assert_all_followed()

    def test_namespaces_within_each_other(self):
        self.check_counts([*KEEPING_PROC, *UNSHARE, *KEEPING_PROC, *scenario("children")])

    def test_more_accesses_than_the_tracers_ring_holds(self):
        self.require_tracer()
        totals = []
        for launcher in [], KEEPING_PROC:
            self.cacheblame("sim", "-q", *harness.ONE_LINE, "--", *launcher,
                            *example("links"))
            totals.append(self.report().row("scores")["value"])
        self.assertGreater(totals[0], 900000)
        self.assertEqual(totals[1], totals[0])

    def check_two_at_once(self, output, start):
        self.assert_expected(output, self.counts(start))
        self.assert_all_followed()
        rows = self.report("--by", "thread", "--top", "100")
        threads = [rows.row(name) for name in ("worker 100", "worker 300", "elder", "younger")]
        self.assertEqual(len({thread["tid"] for thread in threads}), 4)
        self.assertEqual(len({thread["pid"] for thread in threads} - {1, 2, 3}), 3)

    def test_two_namespaces_with_the_same_ids(self):
        self.each_start(lambda start: self.check_two_at_once(
            self.record(self.TWO_AT_ONCE, start=start).stdout, start))

    def test_a_trace_of_two_namespaces(self):
        self.require_tracer()
        output = self.cacheblame("trace", "record", "-q", "-o", "run.trace", "--",
                                 *self.TWO_AT_ONCE).stdout
        self.cacheblame("sim", "-q", *harness.ONE_LINE, "--trace", "run.trace")
        self.check_two_at_once(output, SIM)

    def test_its_ids_are_those_of_the_profilers_namespace(self):
        # /proc/self is a link to the id in the namespace of /proc.
        command = [*KEEPING_PROC, "readlink", "/proc/self"]

        def check(start):
            pid = int(self.record(command, start=start).stdout)
            self.assertEqual(self.report("--by", "process").row("readlink")["pid"], pid)
        self.each_start(check, [SIM, RECORD])


class Profiler(NamespaceTest):
    def test_the_profiler_starts_as_pid_1(self):
        self.check_counts(scenario("alone"), launcher=UNSHARE)

    def test_pid_1_replaces_itself(self):
        self.check_counts(["sh", "-c", 'exec "$@"', "sh", *scenario("alone")], [PRELOAD],
                          launcher=UNSHARE)

    def test_pid_1_ends_all_others_and_waits_for_them(self):
        self.record(scenario("shut_down"), start=PRELOAD, launcher=UNSHARE)

    def test_its_proc_is_an_outer_one(self):
        def check(start):
            self.check_counts(scenario("children"), [start], launcher=UNDER_STRANGERS)
            self.assert_all_followed()
            self.assertIn("processes", self.report()["command"])
        self.each_start(check)


class Attach(NamespaceTest):
    def wait_for_server(self, process):
        process.stdout.readline()
        self.assertEqual(process.stdout.readline(), "ready\n")

    def check_work(self, server, recorder):
        self.assertIn("sampling process", recorder.stderr.readline())
        self.finish(server, input="\n\n")
        if recorder is not server:
            self.finish(recorder)
        report = self.report("--top", "1000", "--function", "poke")
        self.assert_expected("expect 5 table\nexpect 23 by_child", report)
        self.assertRegex(report["command"], "attach_server$")
        # One of these threads ran before the attach.
        self.assertEqual(len(self.report("--by", "thread", "--function", "poke")["rows"]), 4)

    def test_from_outside(self):
        server = self.spawn([*UNSHARE, *workload("attach_server")])
        self.wait_for_server(server)
        [pid] = [name for name in os.listdir("/proc") if self.is_child(name, server.pid)]
        self.check_work(server, self.spawn([CACHEBLAME, "record", *harness.FAULTS, "-p", pid]))

    @staticmethod
    def is_child(name, parent):
        try:
            return b"\nPPid:\t%d\n" % parent in pathlib.Path("/proc", name, "status").read_bytes()
        except OSError:
            return False

    def test_from_inside_with_an_outer_proc(self):
        os.mkfifo(self.folder / "go")
        both = self.spawn([*UNDER_STRANGERS, "sh", "-c", f"""
            exec 3<&0; {line(*workload("attach_server"))} <&3 &
            read -r _ <go; {line(CACHEBLAME, "record", *harness.FAULTS)} -p $!"""])
        self.wait_for_server(both)
        self.write("go", "\n")
        self.check_work(both, both)
