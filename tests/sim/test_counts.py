# SPDX-License-Identifier: MIT
"""Counts through the real tracer, against answers that are known beforehand."""
import pathlib
import random
import re
import shlex

from harness import workload
from simulated import PROGRAMS, SimTest, UnderValgrind, look_ups, values_by_name


def level(report, name, unit="L1"):
    return report.row(name)["levels"][unit]


class Metric(SimTest):
    """Section 10 of the METRIC paper, with its caches."""

    seconds = 6

    def kernel(self, name, cache, *options):
        return self.profile(workload("sim_kernels", name), *options, cache=cache)

    def test_three_arrays_evict_each_other_in_a_cycle(self):
        report = self.kernel("conflicts", "128K:2:128", "--detail")
        arrays = [level(report, f"tight_{name}") for name in "abc"]
        # a ends in the line where b starts, and b where c starts: those are the two hits.
        self.assertEqual([array["hits"] for array in arrays], [1, 1, 0])
        self.assertEqual(sum(array["misses"] for array in arrays), 24574)
        for array, evictor in zip(arrays, "cab"):
            self.assertEqual(array["evictors"][0]["name"], f"tight_{evictor}")
            self.assertGreater(array["evictors"][0]["share"], 0.99)
            self.assertAlmostEqual(array["line_use"], 1 / 16, delta=0.0001)
            self.assertGreaterEqual(array["conflict"], 8192 - 514)

    def test_padding_ends_the_conflicts(self):
        report = self.kernel("padded", "128K:2:128", "--detail")
        arrays = [level(report, f"padded_{name}") for name in "abc"]
        self.assertEqual(sum(array["misses"] for array in arrays), 1539)
        self.assertEqual(sum(array["hits"] for array in arrays), 23037)
        for array in arrays:
            self.assertEqual((array["compulsory"], array["spatial"]), (513, 1))
            self.assertAlmostEqual(array["line_use"], 512 / 513)

    def test_walk_down_the_columns(self):
        # The paper has 4 misses more, which its table of references does not account for.
        for options in (), ("--detail",):
            report = self.kernel("transposed", "32K:2:128", *options)
            self.assertEqual([(row["name"], row["value"]) for row in report["rows"][:2]],
                             [("by_columns", 1000000), ("by_rows", 62500)])
        self.assertEqual(level(report, "by_columns")["line_use"], 1 / 16)
        rows = level(report, "by_rows")
        self.assertEqual((rows["line_use"], rows["hits"]), (1, 1937500))
        self.assertAlmostEqual(rows["temporal"], 1000000 / 1937500)

    def test_indirect_arrays_waste_their_lines(self):
        report = self.kernel("indirect", "256K:8:128", "--detail")
        self.assertEqual({row["name"] for row in report["rows"][:2]}, {"products", "factors"})
        for name in "products", "factors":
            self.assertAlmostEqual(level(report, name)["line_use"], 0.0639, delta=0.002)
        self.assertGreater(level(report, "factors")["miss_ratio"], 0.85)
        for name in "sums", "terms":
            self.assertEqual(level(report, name)["line_use"], 1)
            self.assertIn(level(report, name)["evictors"][0]["name"], ("products", "factors"))


class Accesses(SimTest):
    def test_every_kind(self):
        report = self.check_look_ups(workload("sim_accesses", "kinds"))
        misses = {"loaded": 101, "swapped_wide": 107, "straddled": 108, "copied_to": 14}
        plain = self.profile(workload("sim_accesses", "kinds"))
        for each in report, plain:
            self.assertEqual({name: level(each, name)["misses"] for name in misses}, misses)

    def test_static_program(self):
        self.check_look_ups(workload("sim_accesses_static", "kinds"))

    def test_adjacent_globals(self):
        self.check_look_ups(workload("sim_accesses", "neighbours"))

    def test_exceptions(self):
        self.check_look_ups(workload("sim_exceptions"))

    def test_two_sites_take_turns_at_one_address(self):
        # A cache of one line misses at every store. The allocator adds a few of its own.
        for options in (), ("--detail",):
            report = self.profile(workload("sim_accesses", "turns"), *options, cache="64:1:64")
            for name, stores in ("first", 50 * 30), ("second", 50 * 70):
                lines = report.row(name)["lines"]
                self.assertEqual(lines[0]["value"], stores, lines)

    def test_calloc_and_realloc_count_for_the_resulting_block(self):
        for options in (), ("--detail",):
            report = self.profile(workload("sim_accesses", "allocator"), *options)
            self.assertAlmostEqual(level(report, "cleared")["misses"], 1024, delta=16)
            self.assertGreaterEqual(level(report, "grown")["misses"], 512 - 16)


class Vectors(SimTest):
    def test_wide_masked_and_gathered(self):
        if "avx2" not in pathlib.Path("/proc/cpuinfo").read_text():
            self.skipTest("this processor has no AVX2")
        self.check_look_ups(workload("sim_accesses", "avx2"))


class Threads(SimTest):
    """Two threads take 200 turns each. All but the first of each finds the line taken away."""

    def check(self, scenario, true, false):
        for options in (), ("--detail",):
            report = self.profile(workload("sim_accesses", scenario), *options,
                                  cache="1M:16:64,4M:16:64")
            counts = level(report, "counters")
            self.assertEqual((counts["misses"], counts["true_sharing"], counts["false_sharing"]),
                             (2 + true + false, true, false))
            self.assertEqual(level(report, "counters", "L2")["misses"], 1 if true or false else 2)

    def test_true_sharing(self):
        self.check("share_truly", 398, 0)

    def test_false_sharing(self):
        self.check("share_falsely", 0, 398)

    def test_padded(self):
        self.check("share_nothing", 0, 0)


class Processes(SimTest):
    def test_fork(self):
        report = self.check_look_ups(workload("sim_accesses", "fork"))
        # The child's caches start empty.
        self.assertEqual(level(report, "in_both")["misses"], 30)

    def test_exec(self):
        self.check_look_ups(workload("sim_accesses", "exec"))

    def test_failed_exec(self):
        self.check_look_ups(workload("sim_accesses", "failed_exec"))

    def test_system(self):
        self.check_look_ups(workload("sim_accesses", "system"))

    def test_shell_script(self):
        program = shlex.quote(str(*workload("sim_accesses")))
        script = self.folder / "my script"
        script.write_text(f"#!/bin/sh\n{program} neighbours &\n{program} child | cat\nwait\n")
        script.chmod(0o755)
        self.check_look_ups([script])


class AccessesUnderValgrind(UnderValgrind, Accesses, Vectors):
    seconds = 8
    # It takes string instructions and masked accesses apart.
    other_look_ups = {"copied_from": 110, "copied_to": 110, "filled": 111,
                      "masked_loads": 4 * 101, "masked_stores": 4 * 102}


class TasksUnderValgrind(UnderValgrind, Threads, Processes):
    seconds = 12


class Clang(SimTest):
    def test_debug_information_of_clang(self):
        self.require_tools("clang")
        self.execute(["clang", "-O2", "-g", f"-I{PROGRAMS.parents[2]}", PROGRAMS / "scopes.c"])
        for function in "inlined", "with_tail_call":
            report = self.profile(["./a.out"], "--detail", "--within", function)
            self.assertEqual(values_by_name(report, ["inside", "outside"]), {"inside": 222})


class Ranking(SimTest):
    seconds = 8
    PATTERNS = workload("sim_kernels", "patterns")

    def test_streamed_misses_cost_less(self):
        report = self.profile(self.PATTERNS)
        self.assertEqual(report["unit"], "cycles")
        for unit in "L1", "L2":
            for name in "streamed", "irregular":
                self.assertEqual(level(report, name, unit)["misses"], 16384)
        self.assertEqual(report["rows"][0]["name"], "irregular")
        self.assertGreater(report.row("irregular")["value"], 1.5 * report.row("streamed")["value"])

    def test_level(self):
        self.sim(self.PATTERNS)
        for unit, misses in ("L1", 32768), ("l2", 1024):
            report = self.full_report("--level", unit)
            self.assertEqual((report["unit"], report.row("revisited")["value"]), ("misses", misses))
        printed = self.cacheblame("sim", "--cache", "32K:8:64,256K:8:64", "--level", "l1", "--",
                                  *self.PATTERNS).stderr
        self.assertLess(printed.index("revisited"), printed.index("irregular"))

    def test_prefetcher_hides_only_the_stream(self):
        report = self.profile(self.PATTERNS, "--prefetch")
        self.assertEqual(level(report, "streamed")["misses"], 3 * 256)
        self.assertEqual(level(report, "irregular")["misses"], 16384)

    def test_tlb(self):
        for options in (), ("--detail",):
            report = self.profile(self.PATTERNS, *options, cache="32K:8:64,TLB=4:full:4K")
            self.assertEqual(level(report, "streamed", "TLB")["misses"], 256)
            self.assertEqual(level(report, "irregular", "TLB")["misses"], 16384)

    def test_seed_selects_the_victims(self):
        def misses(seed):
            report = self.profile(self.PATTERNS, "--seed", seed, cache="32K:8:64:random")
            return report.row("revisited")["value"]
        first = misses(1)
        self.assertEqual(misses(1), first)
        self.assertTrue(any(misses(seed) != first for seed in range(2, 6)))

    def test_accesses_add_up(self):
        report = self.profile(self.PATTERNS, "--detail")
        self.assertEqual(sum(map(look_ups, report["rows"])), look_ups(report))
        first, second = report["levels"]["L1"], report["levels"]["L2"]
        self.assertEqual(second["hits"] + second["misses"], first["misses"])


class Cachegrind(SimTest):
    seconds = 8

    def test_first_level_misses_of_bzip2(self):
        self.require_tools("bzip2", "valgrind")
        draw = random.Random(1)
        words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 9))) for _ in range(3000)]
        self.write("input", " ".join(draw.choices(words, k=100000)))
        command = ["bzip2", "-kf", "input"]
        theirs = self.execute(["valgrind", "--tool=cachegrind", "--cache-sim=yes",
                               "--D1=32768,8,64", "--I1=32768,8,64", "--LL=1048576,16,64",
                               *command]).stderr
        expected = int(re.search(r"D1  misses: +([\d,]+)", theirs)[1].replace(",", ""))
        ours = self.profile(command)["levels"]["L1"]["misses"]
        self.assertAlmostEqual(ours, expected, delta=0.005 * expected)
