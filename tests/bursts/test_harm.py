# SPDX-License-Identifier: MIT
"""At a hundred times the usual rate of bursts, programs do as they do alone."""
import os
import random
import signal
import time

import harness
from harness import CACHEBLAME, WORKLOADS, workload

SOAK = ("--source", "bursts", "--burst-interval", "40us")
# For a longer soak.
MILLISECONDS = int(os.getenv("CACHEBLAME_SOAK_MS", 600))
KILLS = int(os.getenv("CACHEBLAME_KILLS", 15))
ATTEMPTS = 10


class SoakTest(harness.EndToEndTest):
    def setUp(self):
        super().setUp()
        self.require_tracer()


class Hazards(SoakTest):
    seconds = 8

    def soak(self, scenario, *arguments, **options):
        # On a busy machine, a run that is mostly in system calls may get no whole burst.
        for _ in range(ATTEMPTS):
            result = self.record(workload("bursts_hazards", scenario, MILLISECONDS, *arguments),
                                 SOAK, **options)
            self.assertEqual((set(result.stdout.split()), result.stderr), ({"ready", "done"}, ""))
            if self.report()["bursts"]:
                return
        self.fail("no run got a burst")

    def test_results_in_threads_and_a_child(self):
        self.soak("arithmetic")

    def test_no_transfer_is_short_and_no_wait_is_interrupted(self):
        self.soak("transfers")

    def test_code_that_is_patched(self):
        self.soak("patches")

    def test_a_library_at_the_address_of_another(self):
        self.soak("libraries", WORKLOADS / "libnative_one.so", WORKLOADS / "libnative_two.so")

    def test_handlers_see_the_programs_own_state(self):
        self.soak("signals")

    def test_a_parent_stops_and_continues_its_child(self):
        self.soak("job_control")

    def test_exec_from_another_thread(self):
        self.soak("execs")

    def test_in_a_container_without_perf_events(self):
        self.soak("arithmetic", launcher=[*workload("launcher", "no-perf"),
                                          *workload("native_processes", "in_container")])

    def test_the_whole_tracers_workloads(self):
        for command in (("native_code", "restartable"), ("native_code", "generated"),
                        ("native_throws",), ("native_processes", "sandbox"),
                        ("native_processes", "gs"), ("native_processes", "leader_exits")):
            with self.subTest(command):
                status = self.execute(workload(*command), status=None).returncode
                self.record(workload(*command), SOAK, status=status)


class Interpreters(SoakTest):
    seconds = 3

    def check(self, *command):
        self.require_tools(command[0])
        self.assertEqual(self.record(command, SOAK).stdout, self.execute(command).stdout)
        self.assertGreater(self.report()["bursts"], 0)

    def test_python(self):
        self.check("python3", "-c", "import json, zlib; print(zlib.crc32(json.dumps("
                   "{str(i): [i * i] for i in range(200000)}, sort_keys=True).encode()))")

    def test_node(self):
        self.check("node", "-e",
                   "let a = []; for (let i = 0; i < 3e5; i++) a.push({k: `${i * i}`});"
                   "console.log(JSON.parse(JSON.stringify(a)).map(o => o.k).sort()[777])")


class CollectorDies(SoakTest):
    seconds = 4

    def test_the_program_finishes(self):
        moments = random.Random(1)
        for _ in range(KILLS):
            collector = self.spawn([CACHEBLAME, "record", "-q", *SOAK, "--",
                                    *workload("bursts_hazards", "arithmetic", 200)])
            self.assertEqual(collector.stdout.readline(), "ready\n")
            # Any moment will do, so this waits for nothing.
            time.sleep(0.02 + moments.random() / 10)
            collector.kill()
            result = self.finish(collector, status=None)
            self.assertIn(result.returncode, (-signal.SIGKILL, 0))
            self.assertEqual((result.stdout, result.stderr), ("done\n", ""))
