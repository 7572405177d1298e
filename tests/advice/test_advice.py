# SPDX-License-Identifier: MIT
"""Advice names the problem, its fix saves what was claimed, and the fixed program draws none."""
import shlex

import harness
from harness import EXAMPLES, ROOT, example, workload
from simulated import SimTest
from synthetic import SyntheticPmu

WEATHER = set("temperature sunlight cloud albedo ground wind sea coast rain humidity snow thaw "
              "city density".split())


def kinds(*rows):
    return {piece["kind"] for row in rows for piece in row["advice"]}


def first_site(source, text):
    """Returns "file:line" for the first line of an example that holds the text."""
    lines = (ROOT / "examples" / source).read_text().splitlines()
    return f"{source}:{next(number for number, line in enumerate(lines, 1) if text in line)}"


class Fixes:
    def fall(self, piece, after="after.db"):
        """Returns how much `diff` finds the piece's metric to have fallen, and from what."""
        level = ["--level", piece["level"]] if piece["level"] else []
        total = self.diff(*level, "before.db", after)["total"]
        return total["before"] - total["after"], total["before"]

    def check_fix(self, program, kind, name, least_fall=0.5):
        """Returns the best piece for the named object."""
        outputs = [self.measure(example(program + suffix), profile).stdout
                   for suffix, profile in (("", "before.db"), ("_fixed", "after.db"))]
        self.assertEqual(*outputs)
        before = self.report("before.db")
        self.assertEqual([piece["kind"] for piece in before.row(name)["advice"][:1]], [kind])
        piece = before.row(name)["advice"][0]
        self.assertNotIn(kind, kinds(*self.report("after.db")["rows"]))

        fall, total = self.fall(piece)
        self.assertGreater(fall, least_fall * total)
        claimed = sum(other["saving"] for row in before["rows"] for other in row["advice"]
                      if (other["kind"], other["level"]) == (kind, piece["level"]))
        self.assertLess(fall / claimed, 1.02 if piece["saving_is_bound"] else 1.25)
        self.assertGreater(fall / claimed, 0.5 if piece["saving_is_bound"] else 0.8)
        self.assertIn("at most" if piece["saving_is_bound"] else "about", piece["saving_text"])
        return piece


class Examples(Fixes, SimTest):
    seconds = 15
    options = ["--detail"]

    def measure(self, command, profile):
        # The loader's hundreds of rows would take most of the time of each report.
        return self.sim(command, *self.options, "--within", "main", "-o", profile)

    def follow_check(self, piece, saving):
        command, *arguments = shlex.split(piece["check"])
        self.assertEqual(command, "cacheblame")
        self.cacheblame(*arguments)
        fall, _ = self.fall(piece, "moved.db")
        self.assertAlmostEqual(fall / saving, 1, delta=0.1)

    def test_arrays_in_conflict(self):
        piece = self.check_fix("weather", "conflict", "temperature")
        self.assertEqual((set(piece["objects"]), piece["padding"]), (WEATHER, 128))
        self.assertIn("14 of them", piece["evidence"])
        self.follow_check(piece, piece["joint_saving"])

    def test_an_array_in_conflict_with_itself(self):
        piece = self.check_fix("blur", "conflict", "image")
        self.assertEqual([piece[key] for key in ("objects", "stride", "padding")],
                         [["image"], 4096, 64])
        self.follow_check(piece, piece["saving"])

    def test_the_check_of_a_replay_needs_no_program(self):
        self.cacheblame("trace", "record", "-q", "--limit", "200k", "-o", "my trace", "--",
                        *example("weather"))
        self.cacheblame("sim", "-q", "--detail", "--cache", "L1=32K:8:64", "-o", "before.db",
                        "--trace", "my trace")
        piece = self.report("before.db").row("temperature")["advice"][0]
        self.assertRegex(piece["check"], " --trace 'my trace'$")
        self.follow_check(piece, piece["joint_saving"])

    def test_a_large_stride(self):
        piece = self.check_fix("heat", "stride", "next")
        self.assertEqual((piece["stride"], piece["loop"]),
                         (4000, first_site("heat.c", "for (int y")))
        self.assertIn("Exchange", piece["suggestion"])

    def test_a_record_to_split(self):
        # Fields are known without detail too.
        self.options = []
        piece = self.check_fix("bodies", "line_use", "bodies")
        self.assertEqual((piece["fields"], piece["cold_fields"]),
                         (["x", "y", "dx", "dy"], ["name", "score", "owner"]))
        self.assertIn("Split", piece["suggestion"])
        [left] = self.report("after.db").row("bodies")["advice"]
        self.assertTrue(left["all_fields_used"])

    def test_a_copy_of_whole_records_makes_no_field_hot(self):
        for arguments in [], ["with memcpy"]:
            self.sim(harness.workload("advice_copies", *arguments), "--within", "main")
            report = self.report()
            pieces = {piece["kind"]: piece for piece in report.row("shapes")["advice"]}
            self.assertEqual((pieces["line_use"]["fields"], pieces["line_use"]["cold_fields"]),
                             (["area", "is_dirty"], ["name"]))
        [piece] = report.row("points")["advice"]
        self.assertEqual((piece["kind"], piece["all_fields_used"]), ("streaming", True))

    def test_fields_to_reorder(self):
        piece = self.check_fix("sessions", "line_use", "sessions")
        self.assertEqual(piece["fields"], ["requests", "bytes", "last_seen"])
        self.assertIn("Reorder", piece["suggestion"])

    def test_false_sharing(self):
        for suffix, profile in ("", "before.db"), ("_fixed", "after.db"):
            self.sim(example(f"pipeline{suffix}"), "--within", "run_stage", "-o", profile)
        [piece] = self.report("before.db").row("progress")["advice"]
        self.assertEqual((piece["kind"], piece["fields"]), ("false_sharing", ["parsed", "written"]))
        self.assertEqual([thread.split()[0] for thread in piece["threads"]], ["parser", "writer"])
        self.assertNotIn("false_sharing", kinds(*self.report("after.db")["rows"]))
        # The barrier's own misses vary with the order in which the threads arrive.
        row = self.diff("--level", "L1", "before.db", "after.db").row("progress")
        self.assertGreaterEqual(piece["saving"], 390)
        self.assertAlmostEqual(row["before"] - row["after"], piece["saving"], delta=10)

    def test_false_sharing_beside_other_causes(self):
        self.sim(harness.workload("advice_two_causes"))
        report = self.report()
        pieces = {piece["kind"]: piece for piece in report.row("server")["advice"]}
        self.assertEqual(pieces["false_sharing"]["fields"], ["hits"])
        self.assertIn("irregular", pieces)
        halves = report.row("halves")
        self.assertGreater(halves["levels"]["L1"]["false_sharing"], 30)
        self.assertNotIn("false_sharing", kinds(halves))

    def test_irregular_access(self):
        piece = self.check_fix("links", "irregular", "scores", least_fall=0.4)
        self.assertEqual(piece["site"], first_site("links.c", "scores[links[i].target]"))

    def test_pointer_chasing(self):
        piece = self.check_fix("orders", "pointer_chasing", "order")
        self.assertEqual(piece["loop"], first_site("orders.c", "order = order->next"))
        self.assertFalse(piece["all_fields_used"])
        self.assertIn("Moving out what is seldom used", piece["evidence"])

    def test_streaming(self):
        piece = self.check_fix("signal", "streaming", "recording")
        self.assertAlmostEqual(piece["passes"], 41, delta=0.1)


class Lookalikes(SimTest):
    seconds = 8

    def row(self, case, name, *options):
        self.sim(workload("lookalikes", case), "--detail")
        [row] = [row for row in self.report(*options)["rows"] if row["name"].split()[0] == name]
        return row

    def test_free_lists_of_the_allocator(self):
        self.sim(workload("lookalikes", "free_lists"))
        rows = [row for row in self.report()["rows"] if row["kind"] == "heap"]
        self.assertEqual(rows[0]["name"], "allocator headers and free blocks")
        self.assertGreater(rows[1]["share"], 0.03)
        self.assertFalse(kinds(*rows) & {"pointer_chasing", "irregular"})

    def test_reference_to_one_of_two_pieces(self):
        self.sim(workload("lookalikes", "shared_fix"))
        first, second = self.report()["rows"][:2]
        self.assertEqual([[piece["kind"] for piece in row["advice"]] for row in (first, second)],
                         [["pointer_chasing", "irregular"], ["irregular"]])
        self.assertIn("As the second advice for 1.", self.cacheblame("report").stdout)

    def test_conflicts_that_no_padding_cures(self):
        row = self.row("nearly_fits", "table", "--level", "L1")
        self.assertGreater(row["levels"]["L1"]["conflict"], row["levels"]["L1"]["misses"] / 2)
        self.assertEqual(kinds(row), {"irregular"})

    def test_parts_of_one_array_in_conflict(self):
        piece = self.row("many_planes", "planes")["advice"][0]
        self.assertEqual((piece["kind"], len(piece["objects"]), piece["check"]),
                         ("conflict", 1, None))

    def test_a_transposition_is_to_be_tiled(self):
        piece = self.row("transpose", "to")["advice"][0]
        self.assertEqual([name.split()[0] for name in piece["objects"]], ["from"])
        self.assertIn("Tile", piece["suggestion"])

    def test_a_list_in_order_streams(self):
        self.assertEqual(kinds(self.row("list_in_order", "nodes")), {"streaming"})

    def test_short_rows_at_random_do_not_stream(self):
        self.assertEqual(kinds(self.row("short_rows", "rows")), {"irregular"})

    def test_true_sharing_is_not_called_false(self):
        row = self.row("true_sharing", "counters")
        self.assertEqual((row["pattern"], row["advice"]), ("contended", []))
        self.assertEqual(kinds(self.row("neighbours", "counters")), {"false_sharing"})

    def test_a_tiny_program_gets_no_advice(self):
        self.assertEqual(kinds(*self.profile(["true"], "--detail")["rows"]), set())


class Reports(SimTest):
    def test_text_and_filters(self):
        summary = self.cacheblame("sim", "--cache", "L1=32K:8:64,L2=256K:8:64", "--",
                                  *example("heat")).stderr
        text = self.cacheblame("report").stdout
        for output in summary, text:
            self.assertRegex(output, r"pattern\n.* strided")
            self.assertRegex(output, r"\n   why  .* large stride(.*\n)+   try  Exchange")
            self.assertEqual(output.count("sim --detail"), 1)
        self.assertEqual((summary.count("   why  "), text.count("   why  ")), (1, 2))
        self.assertIn("As for 1.", text)

        self.assertEqual(self.report("--object", "current").row("current")["advice"],
                         self.report().row("current")["advice"])
        self.assertEqual(kinds(*self.report("--object", ".dynsym*")["rows"]), set())
        for narrow in ("--function", "relax"), ("--time", "50%-"), ("--thread", "small_heat"):
            self.assertEqual(kinds(*self.report(*narrow)["rows"]), set())
            self.assertIn("filter leaves", self.cacheblame("report", *narrow).stdout)
        self.assertNotIn("   why  ", self.cacheblame("report", "--by", "field").stdout)

        # A prediction that withholds a level has no metric for it, but still has it in its SPEC.
        self.edit("DELETE FROM time")
        advice = self.report().row("current")["advice"]
        self.edit("UPDATE meta SET value = 'L0=1K:1:16,' || value WHERE key = 'cache'")
        self.assertEqual(self.report().row("current")["advice"], advice)


class Sampled(Fixes, harness.SamplingTest):
    alone = True

    def measure(self, command, profile):
        return self.record(command, (*harness.FAULTS, "-o", profile))

    def test_reallocation(self):
        if harness.PAGE != 4096:
            self.skipTest("pages are not 4 KB")
        piece = self.check_fix("frames", "reallocation", "pixels")
        self.assertEqual((piece["saving"], piece["saving_unit"]), (99 * 300, "faults"))

    def test_one_block_in_each_process_is_no_reallocation(self):
        self.record(workload("lookalikes", "many_processes"))
        row = self.report().row("block")
        self.assertEqual((row["blocks"], row["advice"]), (8, []))

    def test_too_few_samples_give_none(self):
        self.record(example("frames"), ("--source", "faults", "--period", "2003"))
        row = self.report().row("pixels")
        self.assertTrue(0 < row["samples"] < 30)
        self.assertEqual(row["advice"], [])

    def test_time_is_not_called_misses(self):
        self.record([EXAMPLES / "orders"], ("--source", "timer"))
        [piece] = self.report().row("order")["advice"]
        self.assertEqual((piece["kind"], piece["saving_unit"]), ("pointer_chasing", "stalls"))
        self.assertNotIn("miss", piece["evidence"] + piece["suggestion"] + piece["saving_text"])


class Hardware(harness.SamplingTest):
    """On the synthetic PMU."""

    def records(self, *arguments):
        pmu = SyntheticPmu(self.folder, "zen4")
        self.record(workload("contention", *arguments), (), env=pmu.environment)
        return self.report().row("records")

    def test_loads_that_wait_for_stores_to_another_field(self):
        [piece] = self.records()["advice"]
        self.assertEqual([piece[key] for key in ("kind", "fields", "saving", "saving_unit")],
                         ["false_sharing", ["watched", "written"], 64, "hitm"])
        self.assertEqual(len(piece["threads"]), 2)
        self.assertNotIn("miss", piece["evidence"] + piece["saving_text"])

    def test_contention_alone_is_not_called_false(self):
        row = self.records("alone")
        self.assertEqual((row["pattern"], row["advice"]), ("contended", []))
