# SPDX-License-Identifier: MIT
"""`record -p`, on processes that the tests start."""
import os
import shutil
import signal

import harness
from harness import IS_X86_64, state_of, unwrapped

NOBODY = 65534


class WithServer:
    def start_server(self, *arguments, program=harness.WORKLOADS / "attach_server"):
        server = self.spawn([program, *arguments])
        self.addresses = server.stdout.readline().split()
        if self.addresses != ["ready"]:
            self.assertEqual(server.stdout.readline(), "ready\n")
        return server


class Attached(WithServer, harness.SamplingTest):
    alone = True

    def attach(self, server, *options):
        recorder = self.spawn([harness.CACHEBLAME, "record", *harness.FAULTS, "-p", server.pid,
                               *options])
        self.first_line = recorder.stderr.readline()
        self.assertIn(f"sampling process {server.pid}", self.first_line)
        return recorder

    def work(self, server, between=lambda: None):
        print(file=server.stdin, flush=True)
        between()
        print(file=server.stdin, flush=True)
        self.assertEqual(server.stdout.readline(), "done\n")

    def pokes(self):
        return self.report("--top", "1000", "--function", "poke")

    def check_variables(self, server):
        recorder = self.attach(server)
        self.work(server)
        recorder.send_signal(signal.SIGTERM)
        self.finish(recorder)
        self.assert_expected("expect 5 table\nexpect 23 by_child", self.pokes())

    def test_everything_but_heap_blocks_is_named_and_the_process_goes_on(self):
        if not IS_X86_64:
            self.skipTest("stacks and TLS are found only on x86-64")
        server = self.start_server()
        recorder = self.attach(server)
        self.assertIn("Ctrl-C", self.first_line)
        self.work(server, lambda: harness.wait_until(
            lambda: (self.folder / "cacheblame.db").exists()
            and sum(row["value"] for row in self.report()["rows"]) >= 97, "a saved profile"))
        recorder.send_signal(signal.SIGINT)
        self.assertIn("no names", unwrapped(self.finish(recorder).stderr))
        report = self.pokes()
        left, right = self.addresses
        # Whether a call of the C library faults on its code depends on where that was loaded.
        rows = [row for row in report["rows"] if not row["name"].startswith(".")]
        self.assertEqual({row["name"]: (row["kind"], row["value"]) for row in rows}, {
            "table": ("global", 5), "by_child": ("global", 23), "per_thread": ("tls", 27),
            "on_worker (in work)": ("stack", 22), "untracked heap": ("heap", 7),
            "unknown": ("unknown", 0),
            f"anonymous 3 MB at {left}": ("mmap", 17), f"anonymous 5 MB at {right}": ("mmap", 19)})
        self.assertTrue(report["complete"])
        self.work(server)
        self.finish(server)

    def test_threads_that_start_meanwhile_count_once(self):
        for _ in range(3):
            server = self.start_server("churn")
            recorder = self.attach(server)
            output = self.finish(server, input="\n").stdout
            self.finish(recorder)
            self.assertEqual(self.pokes()["lost"], 0)
            self.assert_expected(output, self.pokes())

    def test_a_replaced_executable(self):
        program = shutil.copy(harness.WORKLOADS / "attach_server", self.folder)
        server = self.start_server(program=program)
        os.unlink(program)
        shutil.copy(shutil.which("true"), program)
        self.check_variables(server)

    def test_a_process_whose_first_thread_has_ended(self):
        server = self.start_server("headless")
        harness.wait_until(lambda: state_of(server.pid) == "Z", "the first thread to end")
        self.check_variables(server)
        self.assertRegex(self.report()["command"], "attach_server headless$")

    def test_a_title_stands_for_the_arguments_that_it_overwrote(self):
        for arguments, end in [(["titled", "--port", "80"], "server on:80"),
                               (["a b", ""], " 'a b' ''")]:
            self.finish(self.attach(self.start_server(*arguments), "--duration", "1ms"))
            self.assertTrue(self.report()["command"].endswith(end), self.report()["command"])

    def test_durations_as_people_type_them(self):
        server = self.start_server()
        for options in ("--duration", "50ms"), ("--duration=.05",), ("--", "sleep", "0.05"):
            self.finish(self.attach(server, *options))
            self.assertRegex(self.first_line, r"for 50(\.0)? ms")
        for text in "90", "1.5m", "1m30s", "90 Seconds":
            recorder = self.attach(server, "--duration", text)
            self.assertIn("for 90.00 s", self.first_line)
            recorder.kill()
            self.finish(recorder, status=-signal.SIGKILL)
        self.work(server)
        self.finish(server)


class Refusals(WithServer, harness.EndToEndTest):
    def refused(self, options, *words):
        self.assert_one_line(self.cacheblame("record", *options, status=125), *words)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_bad_usage(self):
        pid = os.getpid()
        for text in "", "server", "0", "-3", "12x", "99999999999":
            self.refused(["-p", text], "needs a process id")
        self.refused(["-p", "12 13"], "one process")
        for text in "", "soon", "-1", "5x", "1m30", "0", "nan", "0x10", "1,5":
            self.refused(["-p", pid, "--duration", text], "--duration needs a time")
        self.refused(["--duration", "5", "true"], "needs -p")
        self.refused(["-p", pid, "--", "make"], "cannot also run make")
        self.refused(["-p", pid, "--duration", "1", "--", "sleep", "1"], "not both")

    def test_what_is_no_running_process(self):
        self.refused(["--pid", 2**31 - 1], "there is no process")
        server = self.start_server()
        [thread] = set(os.listdir(f"/proc/{server.pid}/task")) - {str(server.pid)}
        self.refused(["-p", thread], f"thread of process {server.pid}")
        server.kill()
        harness.wait_until(lambda: state_of(server.pid) == "Z" and
                           len(os.listdir(f"/proc/{server.pid}/task")) == 1, "a zombie")
        self.refused(["-p", server.pid], "zombie")
        self.assert_one_line(self.execute(["sh", "-c", 'exec "$0" record -p $$',
                                           harness.CACHEBLAME], status=125), "itself")

    def test_the_process_of_another_user(self):
        if os.getuid():
            self.skipTest("only root can start processes of two users")
        server = self.start_server()
        self.folder.chmod(0o755)
        command = shutil.copy(harness.CACHEBLAME, self.folder)
        result = self.execute([command, "record", "-p", server.pid], status=125, user=NOBODY)
        self.assert_one_line(result, "belongs to root")
