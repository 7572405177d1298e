# SPDX-License-Identifier: MIT
"""Profiles and traces of every format version still open whole. make-fixtures made them."""
import contextlib
import csv
import gzip
import json
import pathlib
import re
import sqlite3
import sys

import harness
from answers import answers
from harness import CACHEBLAME, PROFILE
from replays import replays

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "trace"))
import trace_file  # noqa: E402

HERE = pathlib.Path(__file__).resolve().parent
VERSIONS = sorted(HERE.glob("[0-9]*"))
TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"
SCHEMA = "SELECT sql FROM sqlite_master ORDER BY name"
# In examples/bodies.c, 50 steps move 20,000 bodies of a line each, or once fixed a quarter of one.
MOVES = 50 * 20000


def query(profile, statement):
    """Returns the first column."""
    with contextlib.closing(sqlite3.connect(f"{profile.as_uri()}?immutable=1", uri=True)) as db:
        return [row[0] for row in db.execute(statement)]


class Fixtures(harness.EndToEndTest):
    def test_every_table_has_rows_and_none_is_of_a_real_machine(self):
        self.assertTrue(VERSIONS)
        for version in VERSIONS:
            profiles = list(version.glob("*.db"))
            tables = [(profile, table) for profile in profiles for table in query(profile, TABLES)]
            self.assertEqual({table for profile, table in tables
                              if query(profile, f"SELECT 1 FROM {table} LIMIT 1")},
                             {table for _, table in tables})
            for profile in profiles:
                self.assertEqual(query(profile, "PRAGMA user_version"), [int(version.name)])
                self.assertEqual(query(profile, "SELECT value FROM meta WHERE key = 'host'"),
                                 ["example"])
                self.assertIsNone(re.search(rb"/(home|root|tmp)/", profile.read_bytes()))

    def test_every_view_says_what_it_said(self):
        for version in VERSIONS:
            self.assertEqual(answers(CACHEBLAME, version),
                             json.loads((version / "answers.json").read_text()))

    def test_every_format_has_the_whole_total(self):
        for profile in HERE.glob("[0-9]*/*.db"):
            def show(name):
                self.cacheblame("report", "--format", name, "-o", "shown", profile)
                return (self.folder / "shown").read_bytes()

            with self.subTest(profile=profile):
                report = self.report(profile)
                total, first = report["total"], report["rows"][0]["name"].encode()
                self.assertTrue(report["complete"])
                self.assertEqual(sum(row["value"] for row in report["rows"]), total)
                rows = csv.DictReader(show("csv").decode().splitlines())
                self.assertEqual(sum(int(row["value"]) for row in rows), total)
                self.assertRegex(show("callgrind").decode(), rf"(?m)^(totals|summary): {total}\b")
                for text in show("text"), show("html"), gzip.decompress(show("pprof")):
                    self.assertIn(first, text)

    def test_values_that_follow_from_the_examples(self):
        for version in VERSIONS:
            simulated, fixed = version / "simulated.db", version / "fixed.db"
            moving = "--level", "L1", "--function", "move", "--object", "bodies"
            for view in "object", "field", "function", "line", "loop", "thread":
                self.assertEqual(self.report("--by", view, *moving, simulated)["total"], MOVES)
            diff = self.cacheblame("diff", "--format", "json", *moving, simulated, fixed).stdout
            [row] = json.loads(diff)["rows"]
            self.assertEqual((row["name"], row["before"]), ("bodies", MOVES))
            # The array may straddle one more line in each step.
            self.assertIn(row["after"], (MOVES // 4, MOVES // 4 + 50))
            self.cacheblame("diff", "--fail-above", "100", fixed, simulated, status=1)

            bodies = self.report(version / "compared.db").row("bodies")
            for method in "exact", "sampled", "search":
                self.assertGreater(bodies[method], 0.95)

    def test_diff_finds_each_equal_to_itself(self):
        for profile in HERE.glob("[0-9]*/*.db"):
            diff = json.loads(self.cacheblame("diff", "--format", "json", profile, profile).stdout)
            self.assertGreater(diff["total"]["before"], 0)
            self.assertEqual([row for row in diff["rows"] if row["before"] != row["after"]], [])
            for name in "text", "csv":
                self.assertIn(diff["rows"][0]["name"],
                              self.cacheblame("diff", "--format", name, "-a", profile,
                                              profile).stdout)


class Traces(harness.EndToEndTest):
    def test_each_replays_to_what_it_did(self):
        stored = list(HERE.glob("[0-9]*/replays.json"))
        self.assertTrue(stored)
        for path in stored:
            self.assertEqual(replays(CACHEBLAME, path.parent), json.loads(path.read_text()))

    def test_values_that_follow_from_the_program(self):
        for name, array in ("prsd", "grid"), ("heap", "column"):
            self.cacheblame("sim", "-q", "--cache", "L1=4K:2:64", "--trace",
                            HERE / f"1/{name}.trace")
            # In traced.c, each of 4 rounds walks 512 lines.
            walking = self.report("--level", "L1", "--function", "walk")
            self.assertEqual(walking.row(array)["value"], 4 * 512)

    def test_none_is_of_a_real_machine(self):
        for path in HERE.glob("[0-9]*/*.trace"):
            for _, _, streams in trace_file.blocks(path.read_bytes()):
                self.assertIsNone(re.search(rb"/(home|root|tmp|work)/", b"".join(streams.values())))
                self.assertNotRegex(streams.get(trace_file.FACTS, b""), b"\0host\0(?!example\0)")


class Schema(harness.SamplingTest):
    def test_is_that_of_the_fixtures_of_its_version(self):
        self.record(["true"])
        new = self.folder / PROFILE
        [version] = query(new, "PRAGMA user_version")
        fixtures = list(HERE.glob(f"{version}/*.db"))
        self.assertTrue(fixtures, f"run tests/formats/make-fixtures for version {version}")
        # A merge has further tables.
        self.record(["true"], (*harness.FAULTS, "-o", "other.db"))
        self.cacheblame("report", "-o", "merged.db", PROFILE, "other.db")
        self.assertEqual({tuple(query(path, SCHEMA)) for path in (new, self.folder / "merged.db")},
                         {tuple(query(path, SCHEMA)) for path in fixtures},
                         "a new schema needs a new format version, and fixtures for it")


if __name__ == "__main__":
    harness.main()
