# SPDX-License-Identifier: MIT
"""`trace record --codec atc` and its replay, and `trace pack` and `trace unpack`."""
import os
import pty
import random
import struct

import harness
from harness import CACHEBLAME, EndToEndTest, workload

FILTER = "L1=32K:4:64"
LARGER = "L2=128K:8:64,L3=512K:16:128"


def words(values):
    return struct.pack(f"<{len(values)}Q", *values)


class Filtered(harness.TracerTest):
    seconds = 8

    def trace(self, *options, command=workload("trace_misses")):
        self.cacheblame("trace", "record", "--codec", "atc", "-o", "t", *options, "--", *command)

    def replay(self, *options, **others):
        return self.cacheblame("sim", "--trace", "t", *options, **others)

    def misses(self, level, profile="cacheblame.db"):
        rows = self.report("--level", level, profile)["rows"]
        return sorted((row["name"], row["site"] or "", row["value"]) for row in rows
                      if row["value"])

    def check_equal_to_live(self, caches, levels):
        self.cacheblame("sim", "--cache", caches, "-o", "live.db", "--", *workload("trace_misses"))
        self.replay("--cache", caches)
        for level in levels:
            replayed, live = self.misses(level), self.misses(level, "live.db")
            self.assertEqual([row[:2] for row in replayed], [row[:2] for row in live], level)
            for (name, _, value), (*_, wanted) in zip(replayed, live):
                # These are two runs, and their stacks can differ by a miss.
                self.assertAlmostEqual(value, wanted, delta=2 * (name == "stack"), msg=name)

    def test_replay_equals_the_live_run(self):
        self.trace()
        self.check_equal_to_live(f"{FILTER},{LARGER}", ["L1", "L2", "L3"])
        self.assertLessEqual({"early (in take_turns)", "late (in take_turns)", "wide"},
                             {row[0] for row in self.misses("L1")})
        self.replay("--cache", LARGER, "-o", "behind.db")
        self.assertEqual(self.misses("L3", "behind.db"), self.misses("L3"))

        report = self.report()
        self.assertEqual(report["trace"]["filter"], FILTER)
        self.assertIn("no code locations", report.notes)
        self.assertNotIn("--detail", self.cacheblame("report", "--level", "L1").stdout)
        for profile, strides in ("live.db", True), ("cacheblame.db", False):
            row = self.report("--level", "L1", profile).row("wide")
            self.assertEqual(bool(row["pattern"]), strides, row)

        # Where only the second line of a read missed, the trace must have that line.
        self.cacheblame("trace", "unpack", "t", "out")
        addresses = [word for word, in struct.iter_unpack("<Q", self.read("out"))]
        self.assertFalse([a for a, b in zip(addresses, addresses[1:]) if a // 64 == b // 64])
        shown = self.cacheblame("trace", "show", "--format", "din", "t")
        self.assertIn("t is filtered", shown.stderr)
        self.assertTrue(shown.stdout == "".join(f"0 {address:x}\n" for address in addresses))

    def test_filter_of_two_levels(self):
        self.trace("--filter", "L1=4K:2:32:fifo,L2=32K:4:32")
        self.check_equal_to_live("L1=4K:2:32:fifo,L2=32K:4:32,L3=256K:8:64:plru", ["L2", "L3"])
        self.assertEqual(self.report()["cache"], "L2=32K:4:32,L3=256K:8:64:plru")

    def test_caches_that_the_filter_makes_meaningless(self):
        self.trace("--lossy", command=["true"])
        for options, reason in [
                (["--cache", "64K:8:64"], "at least 128 KB"),
                (["--cache", "32K:8:64,1M:8:64"], "too small"),
                (["--cache", "1M:8:32"], "smaller lines"),
                (["--cache", "1M:8:64:wt"], "needs the stores"),
                (["--cache", "1M:8:64,TLB=64:4:4K"], "TLB"),
                (["--sweep", "1M/16K:8:64"], "too small"),
                (["--move", "a=64"], "--move"),
                (["--streams"], "--streams"),
                (["--detail"], "--detail"),
                (["--prefetch"], "prefetcher")]:
            with self.subTest(options):
                self.assert_one_line(self.replay(*options, status=125), FILTER, reason)
        for given, simulated in [("zen3", f"{FILTER},L2=512K:8:64,L3=32M:16:64"),
                                 ("1M:8:64", "FILTER=32K:4:64,L1=1M:8:64")]:
            self.replay("--cache", given)
            report = self.report()
            self.assertEqual((report["cache"], report["lossy"]), (simulated, True))
        self.assertRegex(self.cacheblame("trace", "unpack", "t", "out").stderr,
                         "is lossy(.|\n)*is filtered")

    def test_bad_options(self):
        atc = ["--codec", "atc"]
        for options, reason in [
                (["--lossy"], "needs --codec atc"),
                (["--filter", FILTER], "needs --codec atc"),
                ([*atc, "--interval", "1M"], "only with --lossy"),
                ([*atc, "--lossy", "--threshold", "nan"], "above 0"),
                ([*atc, "--filter", "32K:4:64,TLB=64:4:4K"], "no TLB"),
                ([*atc, "--filter", "32K:4:64:wt"], "write-through"),
                ([*atc, "--filter", "32K:4:64,1M:4:128"], "one size")]:
            with self.subTest(options):
                self.assert_one_line(
                    self.cacheblame("trace", "record", *options, "true", status=125), reason)


class Packed(EndToEndTest):
    def setUp(self):
        super().setUp()
        rng = random.Random(1)
        self.data = words([*range(0, 64 * 13_000, 64), 0, 2**64 - 1,
                           *(rng.getrandbits(64) for _ in range(500))])
        self.write("in", self.data)

    def trace(self, *arguments, **options):
        return self.cacheblame("trace", *arguments, **options)

    def piped(self, *arguments, input, status=0):
        return self.trace(*arguments, input=input, status=status, encoding=None, errors=None)

    def test_files_and_pipes_give_back_every_bit(self):
        self.trace("pack", "in", "t")
        self.assertEqual(self.trace("unpack", "t", "out").stderr, "")
        self.assertEqual(self.read("out"), self.data)
        self.assertEqual(sorted(os.listdir(self.folder)), ["in", "out", "t"])
        self.assertLess(len(self.read("t")), 500 * 8 + 1000)
        for data in self.data, self.data[:8 * 12288], self.data[-8:], b"":
            packed = self.piped("pack", "--line", "4K", "-", "-", input=data).stdout
            self.assertEqual(self.piped("unpack", "-", "/dev/stdout", input=packed).stdout, data)

    def test_replay_takes_byte_addresses(self):
        self.piped("pack", "-", "t", input=words([*range(0, 8000, 8)] * 3))
        self.cacheblame("sim", "--trace", "t", "--cache", "32K:8:64")
        self.assertEqual(self.report()["total"], 8000 // 64)

    def test_lossy_keeps_the_count_and_says_so(self):
        rng = random.Random(2)
        data = words([64 * rng.randrange(64) for _ in range(205_000)])
        exact = self.piped("pack", "-", "-", input=data).stdout
        self.piped("pack", "--lossy", "--interval", "20k", "--threshold", "0.2", "-", "t",
                   input=data)
        self.assertLess(4 * len(self.read("t")), len(exact))
        self.assert_one_line(self.trace("unpack", "t", "out"), "t is lossy")
        self.assertEqual(len(self.read("out")), len(data))

    def test_input_that_ends_within_an_address(self):
        self.write("t", "earlier")
        self.write("odd", self.data + b"\x0a\xff")
        self.assert_one_line(self.trace("pack", "odd", "t", status=2), "odd", "108,018 bytes")
        self.assertEqual(self.read("t"), b"earlier")
        result = self.piped("pack", "-", "t", input=self.read("odd"), status=2)
        self.assertRegex(result.stderr, b"0a ff.* 13,502 addresses .*t.old")
        self.assertEqual(self.read("t.old"), b"earlier")
        self.assertIn("0a ff", self.trace("show", "t").stdout)
        self.assertEqual(self.piped("unpack", "t", "-", input=b"").stdout, self.data)

    def test_damage_leaves_the_whole_blocks(self):
        self.trace("pack", "in", "t")
        self.write("out", "earlier")
        self.write("cut", self.read("t")[:300])
        self.assert_one_line(self.trace("unpack", "cut", "out", status=2), "cut")
        self.assertEqual(self.read("out"), b"earlier")
        self.write("cut", self.read("t")[:-1])
        self.assert_one_line(self.trace("unpack", "cut", "out", status=2), "13,502 addresses")
        self.assertEqual((self.read("out"), self.read("out.old")), (self.data, b"earlier"))

    def test_unpack_takes_other_traces(self):
        result = self.piped("unpack", "-", "-", input=b"0 7f00\n2 400\n1 8\n")
        self.assertEqual(result.stdout, words([0x7f00, 8]))

    def test_refusals_change_no_file(self):
        (self.folder / "link").symlink_to("in")
        for arguments, reason in [
                (["pack", "in", "link"], "is an input"),
                (["unpack", "in", "in"], "is an input"),
                (["pack", "missing", "in"], "cannot read missing"),
                (["pack", ".", "in"], "directory"),
                (["pack", "in", "no/t"], "cannot write no/t"),
                (["pack", "in", "/dev/full"], "No space"),
                (["pack", "--line", "48", "in", "t"], "power of two"),
                (["unpack", "in", "t"], "in"),
                (["pack", "in"], "IN and OUT")]:
            with self.subTest(arguments):
                self.assert_one_line(self.trace(*arguments, status=2), reason)
        terminal = pty.openpty()
        for end in terminal:
            self.addCleanup(os.close, end)
        result = self.execute([CACHEBLAME, "trace", "pack", "in", "-"], 2, stdout=terminal[1])
        self.assertIn("is a terminal", result.stderr)
        self.assertEqual(sorted(os.listdir(self.folder)), ["in", "link"])
        self.assertEqual(self.read("in"), self.data)
