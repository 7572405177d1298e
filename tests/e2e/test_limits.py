# SPDX-License-Identifier: MIT
"""Input beyond docs/limits.md is refused, and no edited profile harms a command that reads it.

CACHEBLAME_MUTANTS sets how many randomly edited profiles are tried.
"""
import contextlib
import json
import os
import random
import shutil
import sqlite3
import struct

import harness
from harness import PROFILE, VIEWS, workload

GB = 1 << 30
CACHES = "L1=4K:2:64,L2=16K:4:64"
ABSURD = [0, -1, 1, 2**31 - 1, 2**32 - 1, 2**32, 2**62 - 1, 2**63 - 1, -2**63, 1e300,
          float("inf"), "", "x" * 5000]
READERS = [
    *(["report", "--by", view] for view in VIEWS),
    *(["report", "--format", name, "-o", "output"]
      for name in "json csv html pprof callgrind".split()),
    ["report", "--streams", "--all"], ["report", "--tree", "--all"], ["report", "--costs"],
    ["report", "--time", "20%-80%", "--object", "*", "--level", "L2"],
    ["diff", PROFILE], ["diff", "--format", "json", "edited.db"],
]
KEEP_BUSIEST_CODE = """
    DELETE FROM location WHERE id NOT IN
        (SELECT location FROM count WHERE metric = 0 GROUP BY 1 ORDER BY sum(value) DESC LIMIT 6);
    UPDATE location SET instruction = NULL WHERE instruction NOT IN (SELECT id FROM location);
    UPDATE call SET location = NULL WHERE location NOT IN (SELECT id FROM location);
    DELETE FROM stack WHERE location NOT IN (SELECT id FROM location);
    DELETE FROM time WHERE location NOT IN (SELECT id FROM location);
    UPDATE basic_block SET location = NULL WHERE location NOT IN (SELECT id FROM location);
    DELETE FROM count WHERE location NOT IN (SELECT id FROM location);
    DELETE FROM stride WHERE location NOT IN (SELECT id FROM location);
    DELETE FROM stream WHERE location NOT IN (SELECT id FROM location);
    DELETE FROM stream_value WHERE location NOT IN (SELECT id FROM location);
    DELETE FROM eviction WHERE location NOT IN (SELECT id FROM location)
        OR by_location NOT IN (SELECT id FROM location);
    DELETE FROM position WHERE object NOT IN (SELECT object FROM count);
    VACUUM;
"""


class LimitTest(harness.EndToEndTest):
    def check_refused(self, arguments, *words, status=2):
        self.assert_one_line(self.cacheblame(*arguments, status=status), *words)

    def sparse(self, start):
        """Makes a file so large that a command that read all of it would time out."""
        with open(self.folder / "huge", "wb") as file:
            file.write(start)
            try:
                file.truncate(1000 * GB)
            except OSError as error:
                self.skipTest(f"no sparse files here: {error}")
        return "huge"


class Inputs(LimitTest):
    def test_huge_profiles(self):
        def header(pages):
            return struct.pack(">16sH10xI28xI4x4s", b"SQLite format 3", 4096, pages, 1, b"CBLM")

        for command in ["report", "huge"], ["diff", "huge", "huge"]:
            for start, cause in [(b"", "not a cacheblame profile"), (header(0), "damaged"),
                                 (header(2), "damaged"), (header(GB // 4096 + 1), "limit is 1 GB"),
                                 (header(1000 * GB // 4096), "limit is 1 GB")]:
                self.sparse(start)
                self.check_refused(command, "huge", cause)

    def test_huge_recordings(self):
        def header(events_size):
            return struct.pack("8s12Q", b"PERFILE2", 104, 144, 104, events_size, 4096, 999 * GB,
                               *[0] * 6)

        pipe = struct.pack("8sQ", b"PERFILE2", 16)
        trace = struct.pack("IHHQ32x", 71, 0, 48, 999 * GB)
        for start, cause in [(b"", "not written by"), (pipe, "damaged"), (pipe + trace, "damaged"),
                             (header(144), "damaged"), (header(999 * GB), "list of events"),
                             (header(144 * 4097), "4096 events")]:
            self.check_refused(["import", self.sparse(start)], "huge", cause)

    def test_options(self):
        for arguments, cause in [
                (["record", "--period", "1000000000001"], "--period"),
                (["record", "--seed", "9" * 100000], "--seed"),
                (["record", "--event", ",".join(["misses"] * 9)], "at most 8"),
                (["sim", "--cache", "L1=4G:8:64"], "limit is 33554432"),
                (["sim", "--cache", "TLB=128K:8:4K"], "limit is 65536"),
                (["sim", "--cache", "L1=1M:8:8K"], "4096"),
                (["sim", "--cache", "1M:8:64," * 5], "at most 4"),
                (["sim", "--cache", "L1=" + "1 " * 60000], "at most 4096"),
                (["sim", *["--move", "a=64"] * 65], "at most 64"),
                (["search", "--ways", "65"], "64"),
                (["search", "--objects", "101"], "100"),
                (["compare", "--period", ",".join(map(str, range(1, 14)))], "at most 12")]:
            with self.subTest(cause):
                self.check_refused([*arguments, "--", "echo", "ran"], cause, status=125)


class EditingTest(LimitTest):
    def setUp(self):
        super().setUp()
        self.require_tracer()
        self.once(self.make_profiles)

    def make_profiles(self):
        # Between them, these two fill every table.
        self.cacheblame("compare", "-q", "-o", "study.db", "--cache", CACHES, "--period", "100",
                        "--ways", "4", "--", "true")
        self.cacheblame("sim", "-q", "--detail", "--streams", "--cache", CACHES, "--",
                        *workload("small_orders"))
        for name in PROFILE, "study.db":
            self.edit(KEEP_BUSIEST_CODE, name)

    def edit_copy(self, original, *edits):
        shutil.copy(self.folder / original, self.folder / "edited.db")
        for statement, *values in edits:
            with contextlib.suppress(sqlite3.IntegrityError):
                self.query(statement, *values, profile="edited.db")


class EditedProfiles(EditingTest):
    def test_impossible_rows_are_named(self):
        for table, change in [
                ("count", "slice = slice + 65"), ("count", "value = -1"),
                ("count", "offset = offset + (1 << 40)"), ("count", "squares = 'text'"),
                ("position", "part = part + 64"), ("eviction", "value = -1"),
                ("type", "size = 1 << 40"), ("field", "offset = offset + (1 << 30)"),
                ("stream", "predictable = accesses + 1"), ("stream_value", "streams = -1"),
                ("loop", "parent = id"), ("loop", "depth = 1 << 30")]:
            with self.subTest(change):
                self.edit_copy(PROFILE, [f"UPDATE {table} SET {change}"])
                self.check_refused(["report", "edited.db"], "damaged", f"'{table}'")
        self.edit_copy(PROFILE, ["INSERT INTO thread VALUES(1 << 40, 0, 1, '')"])
        self.check_refused(["report", "edited.db"], "'thread'", "impossible id")

    def test_levels_without_a_geometry(self):
        self.edit_copy(PROFILE, ["DELETE FROM meta WHERE key = 'cache'"])
        self.assertTrue(self.report("edited.db")["rows"])


class Mutants(EditingTest):
    seconds = 6

    def check_harmless(self):
        """Returns whether the commands accepted the profile."""
        for arguments in READERS:
            result = self.cacheblame(*arguments, "edited.db", status=None)
            self.assertIn(result.returncode, (0, 2), result)
            if result.returncode:
                self.assertRegex(result.stderr, r"\Acacheblame: [^\n]+\n\Z")
                self.assertNotIn("out of memory", result.stderr)
                if arguments is READERS[0]:
                    return False
            elif arguments[:3] == ["report", "--format", "json"]:
                self.assertIn("rows", json.loads((self.folder / "output").read_text()))
        return True

    def possible_edits(self, original):
        with self.database(original) as database:
            for key, in database.execute("SELECT key FROM meta"):
                yield f"UPDATE meta SET value = ? WHERE key = '{key}'"
            for table, in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
                rows = database.execute(f"SELECT * FROM {table}")
                if rows.fetchone() and table != "meta":
                    for column, *_ in rows.description:
                        yield f'UPDATE OR IGNORE {table} SET "{column}" = ?'

    def test_absurd_values(self):
        edits = {name: list(self.possible_edits(name)) for name in (PROFILE, "study.db")}
        taken = 0
        for seed in range(int(os.environ.get("CACHEBLAME_MUTANTS", 6))):
            rng = random.Random(seed)
            original = "study.db" if seed % 3 == 2 else PROFILE
            chosen = []
            # An edit that is refused would hide the others.
            for statement in rng.sample(edits[original], 12):
                edit = statement, rng.choice(ABSURD)
                self.edit_copy(original, *chosen, edit)
                result = self.cacheblame("report", "--by", "process", "edited.db", status=None)
                chosen += [edit] * (result.returncode != 2)
            with self.subTest(seed=seed, edits=[(sql, str(value)[:24]) for sql, value in chosen]):
                self.edit_copy(original, *chosen)
                taken += self.check_harmless()
        self.assertGreater(taken, 0)
