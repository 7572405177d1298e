# SPDX-License-Identifier: MIT
"""Large stack variables and thread-local ones get rows of their own."""
import collections
import pathlib

import harness
from harness import IS_X86_64, site_of
from synthetic import SyntheticPmu

PROGRAMS = pathlib.Path(__file__).resolve().parent / "programs"
ROOM = 24 * 4096
BUILDS = [(compiler, level) for compiler in ("gcc", "clang") for level in ("-O0", "-O2")]


class LocalsTest(harness.EndToEndTest):
    def setUp(self):
        super().setUp()
        if not IS_X86_64:
            self.skipTest("stack variables are named only on x86-64")

    def build(self, source, compiler, *options, output="program"):
        self.require_tools(compiler)
        self.execute([compiler, "-g", "-pthread", f"-I{PROGRAMS.parents[2]}", PROGRAMS / source,
                      "-o", output, *options])
        return self.folder / output

    def build_threads(self, *build):
        for name, alignment in ("linked", 16), ("opened", 64 if "-O2" in build else 16):
            self.build("library.c", *build, "-shared", "-fPIC", f"-DNAME={name}",
                       f"-DUSE=use_{name}", f"-DALIGNMENT={alignment}", output=f"{name}.so")
        return self.build("threads.c", *build, "./linked.so", "-ldl")

    def simulate(self, *command):
        self.require_tracer()
        return self.cacheblame("sim", "-q", "--detail", "--cache", "L1=4K:1:64", "--", *command)

    def touches(self, function="touch"):
        """The function's accesses or faults in each object, and the report."""
        report = self.report("--top", "1000", "--function", function)
        counts = collections.Counter()
        for row in report["rows"]:
            level = row["levels"]["L1"] if report["source"] == "sim" else None
            # The loader clears a library's TLS when the function first uses it.
            faults = sum(line["value"] for line in row["lines"] if "callee" not in line)
            counts[row["name"]] += level["hits"] + level["misses"] if level else faults
        return counts, report

    def check(self, result, function="touch", without=None):
        """The row `stack` has the function's own frame too, so its count is a lower bound."""
        expected = harness.expectations(result.stdout)
        expected.pop(without, None)
        counts, report = self.touches(function)
        self.assertGreaterEqual(counts["stack"], expected.pop("stack", 0), f"\n{report}")
        named = {row["name"] for row in report.rows(kind="stack") if " (in " in row["name"]}
        self.assertEqual({name: counts[name] for name in named | set(expected) if counts[name]},
                         expected)
        return report

    def assert_declared(self, report, name, kind, site):
        row = report.row(name)
        self.assertEqual((row["kind"], row["site"], row["bytes"]), (kind, site, ROOM))

    def check_frames(self, run, builds):
        for build in builds:
            with self.subTest(build=build):
                report = self.check(run(self.build("frames.c", *build)))
                self.assert_declared(report, "late (in second_phase)", "stack",
                                     site_of(PROGRAMS / "frames.c", "char late["))

    def check_threads(self, run):
        for build in BUILDS:
            with self.subTest(build=build):
                report = self.check(run(self.build_threads(*build)))
                self.assert_declared(report, "filled", "tls",
                                     site_of(PROGRAMS / "threads.c", "char filled"))
                self.assert_declared(report, "opened", "tls",
                                     site_of(PROGRAMS / "library.c", "char NAME"))


class Simulated(LocalsTest):
    seconds = 10

    def test_stack_variables(self):
        self.check_frames(lambda program: self.simulate(program, "all"),
                          BUILDS + [("gcc", "-O2", "-fno-omit-frame-pointer", "-gdwarf-4")])

    def test_frames_that_grow_a_page_at_a_time(self):
        self.simulate(self.build("frames.c", "gcc", "-O2", "-fstack-clash-protection"), "all")
        counts, _ = self.touches()
        self.assertEqual([counts[name] for name in ("left (in plain)", "late (in second_phase)",
                                                    "other (in varying)")], [3, 12, 10])

    def test_thread_local_variables(self):
        self.check_threads(self.simulate)

    def test_small_neighbours_and_frequent_calls(self):
        for compiler in "gcc", "clang":
            with self.subTest(compiler=compiler):
                result = self.simulate(self.build("small.c", compiler, "-O2"))
                self.check(result, "*")
                for name, field in ("totals", "misses"), ("pairs*", "hits"):
                    rows = self.report("--by", "field", "--object", name, "--function", "main")
                    self.assertEqual([row["field"] for row in rows["rows"] if row["value"]],
                                     [field])


class Sampled(LocalsTest, harness.SamplingTest):
    seconds = 6

    def test_stack_variables(self):
        self.check_frames(lambda program: self.record([program]), BUILDS)

    def test_thread_local_variables(self):
        self.check_threads(lambda program: self.record([program]))

    def test_thread_local_variables_need_only_symbols(self):
        program = self.build_threads("gcc", "-O2", "-g0")
        self.each_start(lambda start: self.check(self.record([program], start=start)))

    def test_thread_local_variables_of_one_name_stay_apart(self):
        second = self.build("twins.c", "gcc", "-O2", "-c", "-DSECOND", output="second.o")
        self.record([self.build("twins.c", "gcc", "-O2", second)])
        _, report = self.touches()
        self.assertEqual([row["value"] for row in report.rows(kind="tls")], [5, 3], f"\n{report}")

    def test_a_child_keeps_the_stack_of_the_thread_that_forked(self):
        self.check(self.record([self.build("forking.c", "gcc", "-O2")]))

    def test_a_recording_by_perf(self):
        self.require_tools("perf")
        result = self.execute(["perf", "record", "--no-bpf-event", "-N", "-e", "page-faults:u",
                               "-c", "1", "-d", "--call-graph", "dwarf,512", "-o", "perf.data",
                               self.build("frames.c", "gcc", "-O2")])
        self.cacheblame("import", "-q", "perf.data")
        # perf does not say where other threads' stacks are.
        self.check(result, without="own (in work)")

    def test_the_synthetic_pmu(self):
        program = self.build("lasting.c", "gcc", "-O2")
        for machine in "skylake", "zen4":
            with self.subTest(machine=machine):
                self.record([program], (), env=SyntheticPmu(self.folder, machine).environment)
                counts, report = self.touches()
                self.assertGreater(counts["own"], 0, f"\n{report}")
                self.assertEqual(counts["table (in main)"], 2 * counts["own"], f"\n{report}")


class Timed(LocalsTest, harness.SamplingTest):
    alone = True

    def test_the_timer_ranks_stack_and_thread_local_arrays(self):
        for compiler in "gcc", "clang":
            with self.subTest(compiler=compiler):
                self.record([self.build("stalls.c", compiler, "-O2")],
                            ("--source", "timer", "--period", "100k"))
                rows = self.report("--all")["rows"]
                self.assertEqual([row["name"] for row in rows[:3]],
                                 ["hot (in main)", "own", "cool (in main)"])


class OtherLanguages(LocalsTest):
    def test_cxx(self):
        self.check(self.simulate(self.build("unwinding.cpp", "g++", "-O2")))

    def test_fortran(self):
        for level in "-O0", "-O2":
            with self.subTest(level=level):
                self.simulate(self.build("automatic.f90", "gfortran", level, "-fopenmp",
                                         "-fstack-arrays", "-fno-inline"))
                counts, report = self.touches("*touch*")
                self.assertEqual([counts[name] for name in (
                    "work (in store::solve)", "fixed (in store::solve)", "store::private_counts")],
                    [1000, 2000, 6000], f"\n{report}")
