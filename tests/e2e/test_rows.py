# SPDX-License-Identifier: MIT
"""Which blocks share a row, and what rows say when there is less to go on."""
import shutil

import harness
from harness import PAGE, RECORD, ROOT, SOURCES, site_of, workload


class Grouping(harness.SamplingTest):
    def test_lifetimes_merge_and_show_the_peak(self):
        row = self.check_counts(workload("sites", "lifetimes")).row("scratch")
        self.assertEqual((row["bytes"], row["blocks"]), (103 * PAGE, 50))

    def test_swarm_merges_and_shows_the_peak(self):
        row = self.check_counts(workload("sites", "swarm")).row("member")
        self.assertEqual((row["bytes"], row["blocks"]), (500 * 4 * PAGE, 2000))

    def test_few_different_large_blocks_split(self):
        report = self.check_counts(workload("sites", "levels"))
        self.assertEqual([row["bytes"] // PAGE for row in report["rows"][:3]], [4003, 2003, 1003])

    def test_growing_vector_does_not_split(self):
        output, report = self.profile_unharmed(workload("operators", "growth"))
        row = report.row(site=site_of("operators.cpp", "history.push_back"))
        self.assertEqual({row["name"]: row["bytes"]}, harness.expectations(output))
        self.assertGreater(row["share"], 0.8)

    def test_siblings_have_a_subtotal(self):
        report = self.check_counts(workload("sites", "siblings"))
        [group] = [group for group in report["groups"] if group["function"] == "siblings"]
        self.assertEqual((group["members"], group["value"], group["bytes"]), (3, 333, 403 * PAGE))
        members = report.rows(group=report["groups"].index(group))
        self.assertEqual([row["name"] for row in members], ["dz", "dy", "dx"])
        self.assertRegex(self.cacheblame("report").stdout, r"3 x .* siblings +dz, dy, dx")
        self.edit("UPDATE object SET name = 'mesh->cells.' || name || printf('%.30c', '_')"
                  " WHERE function = 'siblings'")
        self.assertRegex(self.cacheblame("report").stdout,
                         r"siblings +mesh->cells\.\{dz_+, dy_+ and 1 more\}")

    def test_stack_and_unknown_are_always_shown(self):
        self.record(workload("pages", "basic"), ("--source", "faults", "--period", "1000000"))
        report = self.report()
        self.assertEqual([report.row(kind=kind)["value"] for kind in ("stack", "unknown")], [0, 0])
        self.record(workload("pages", "basic"))
        text = self.cacheblame("report", "--top", "1").stdout
        self.assertNotIn("zeroed", text)
        self.assertRegex(text, r"\d +stack ")
        self.assertRegex(text, r"\d +unknown ")

    def test_wrapper_option_moves_the_site_to_the_caller(self):
        report = self.check_counts(workload("sites", "wrapped"), [RECORD])
        self.assertEqual(report.row("storage")["function"], "obtain")

        def check(start):
            self.record(workload("sites", "wrapped"), (*harness.FAULTS, "--wrapper", "obtain"),
                        start)
            row = self.report().row(site=site_of("sites.c", "cells = obtain("))
            self.assertEqual((row["value"], row["function"]), (101, "wrapped"))
        self.each_start(check)


class LessInformation(harness.SamplingTest):
    def test_stripped_program(self):
        output, report = self.profile_unharmed(workload("pages_stripped", "basic"))
        rows = report["rows"][:4]
        self.assertEqual([row["value"] for row in rows],
                         list(harness.expectations(output).values()))
        self.assertEqual([(row["kind"], row["bytes"] // PAGE) for row in rows[:3]],
                         [("heap", 303), ("heap", 203), ("mmap", 103)])
        self.assertEqual(len({row["name"] for row in rows}), 4)
        for row in rows[:3]:
            self.assertRegex(row["name"], r"^pages_stripped\+0x[0-9a-f]+$")
        self.assertEqual(rows[3]["kind"], "global")

    def test_missing_source(self):
        self.require_tools("cc")
        shutil.copy(SOURCES / "pages.c", self.folder)
        self.execute(["cc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-I", ROOT,
                      "pages.c", "-o", "pages"])
        (self.folder / "pages.c").unlink()
        output, report = self.profile_unharmed(["./pages", "basic"])
        for name, faults in harness.expectations(output).items():
            declaration = f"char {name}[" if name == "global_table" else f"*{name} ="
            self.assertEqual(report.row(site=site_of("pages.c", declaration))["value"], faults)

    def test_binary_deleted_before_the_report(self):
        copy = self.folder / "pages"
        shutil.copy(*workload("pages"), copy)
        output = self.record([copy, "basic"]).stdout
        copy.unlink()
        report = self.report()
        self.assert_expected(output, report)
        self.assertIn("[i * PAGE] = 1", report.row("mapping")["lines"][0]["text"])

    def test_binary_replaced_during_the_recording(self):
        program = self.folder / "program"
        shutil.copy(*workload("pages"), program)
        shell = self.spawn_recording(["sh", "-c", "./program basic; read go; ./program siblings"])
        output = "".join(shell.stdout.readline() for _ in range(4))
        harness.wait_until((self.folder / harness.PROFILE).exists, "the profile")
        harness.wait_until(lambda: self.report().rows("heap_block"), "the first program's rows")
        program.unlink()
        shutil.copy(*workload("sites"), program)
        output += self.finish(shell, input="\n").stdout
        self.assertEqual(len(harness.expectations(output)), 8)
        self.assert_expected(output, self.report())

    def test_static_programs_keep_their_globals_and_say_what_is_missing(self):
        for program in "pages_static", "pages_static_pie":
            with self.subTest(program):
                output, report = self.profile_unharmed(workload(program, "basic"))
                expected = harness.expectations(output)
                self.assertEqual(report.row("global_table")["value"], expected["global_table"])
                self.assertGreaterEqual(report["total"], sum(expected.values()))
                self.assertRegex(report.notes, "pages_static.*did not load.*Static")
