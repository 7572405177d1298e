# SPDX-License-Identifier: MIT
"""`report` and `diff` on many profiles."""
import csv
import resource
import shutil

import harness
from harness import FAULTS, PAGE, VIEWS, unwrapped, workload

SPREAD = "value", "min", "mean", "max", "max_rank", "present_in"
CACHE = "L1=4K:4:64,L2=64K:8:64"


class Merge(harness.SamplingTest):
    def run_ranks(self, size, *options):
        for rank in range(size):
            self.record(workload("ranks", rank), [*FAULTS, *options],
                        env={"PMI_RANK": str(rank), "PMI_SIZE": str(size)})
        return [f"cacheblame.{rank}.db" for rank in range(size)]

    def test_every_format(self):
        files = self.run_ranks(3)
        report = self.report(*files)
        for name, expected in (("grid", [600, 100, 200, 300, 2, 3]),
                               ("table", [150, 50, 50, 50, 0, 3]),
                               ("halo", [40, 0, 40 / 3, 40, 1, 1])):
            for key, value in zip(SPREAD, expected):
                self.assertAlmostEqual(report.row(name)[key], value, 3, f"{key} of {name}")
        self.assertEqual(report.row("grid")["bytes"], 300 * PAGE)
        self.assertEqual(report.row("grid")["advice"], [])
        totals = [self.report(name)["total"] for name in files]
        self.assertEqual([report[key] for key in ("total", "min", "max", "profiles", "notes")],
                         [sum(totals), min(totals), max(totals), 3, []])
        self.assertRegex(self.cacheblame("report").stdout, r"grid .* 600 .* 100 +200 +300 +rank 2")
        grid = next(csv.DictReader(self.cacheblame("report", "--format=csv").stdout.splitlines()))
        self.assertEqual([float(grid[key]) for key in SPREAD], [600, 100, 200, 300, 2, 3])
        page = self.cacheblame("report", "--format=html").stdout
        self.assertTrue('"spreads":[[100,200,300]' in page and '"rank 2"' in page)
        self.assertEqual(self.report("--object", "grid").row("grid")["max"], 300)
        self.assertNotIn("max", self.report("--function", "touch").row("grid"))

    def test_copies_multiply_every_view(self):
        self.require_tracer()
        self.cacheblame("sim", "-q", "--detail", "--cache", CACHE, "--within", "main", "-o", "a.db",
                        *workload("ranks"))
        shutil.copy(self.folder / "a.db", self.folder / "b.db")
        for view in VIEWS:
            def rows(factor, *files):
                return sorted((row["name"], row["site"], factor * row["value"],
                               factor * row["levels"]["L1"]["misses"])
                              for row in self.report("--by", view, *files)["rows"])
            with self.subTest(view=view):
                self.assertEqual(rows(1, "a.db", "b.db"), rows(2, "a.db"))
        for name in "a.db", "b.db":
            self.edit("""UPDATE meta SET value = (SELECT value FROM meta
                WHERE key = 'accesses') WHERE key = 'limit'""", name)
        merged = self.cacheblame("report", "a.db", "b.db").stdout
        self.assertIn("up to the limit", unwrapped(merged))
        # The sides differ in their number of profiles, and not in their limit.
        [note] = self.diff("a.db", ".")["notes"]
        self.assertIn("profiles summed", note)
        self.record(["true"], [*FAULTS, "-o", "faults.db"])
        self.assert_one_line(self.cacheblame("report", "a.db", "faults.db", status=2),
                             "sources", "a.db has sim", "faults.db has faults")
        self.edit("UPDATE meta SET value = 'L1=8K:4:64' WHERE key = 'cache'", "b.db")
        self.assert_one_line(self.cacheblame("report", "a.db", "b.db", status=2), "caches", CACHE)

    def test_slices_of_different_widths(self):
        files = self.run_ranks(2)
        for name, width, last in zip(files, (1000, 4000), (60, 15)):
            self.edit(f"""UPDATE OR REPLACE count SET slice = {last};
                UPDATE meta SET value = {width} WHERE key = 'slice_width';
                UPDATE meta SET value = 64000 WHERE key = 'span'""", name)
        total = self.report(*files)["total"]
        for order in files, files[::-1]:
            self.assertEqual(self.report("--time", "90%-", *order)["total"], total)

    def test_likely_hits_of_some_ranks_stay_apart(self):
        files = self.run_ranks(2)
        self.edit("UPDATE object SET hit_footprint = 64 WHERE name = 'grid'", files[0])
        report = self.report()
        self.assertEqual([report.row("grid")[key] for key in SPREAD], [200, 0, 100, 200, 1, 1])
        self.assertTrue(report.row("grid (in some ranks)")["likely_hits"])

    def test_ways_to_name_the_profiles(self):
        self.run_ranks(2)
        files = self.run_ranks(2)
        self.cacheblame("report", "-o", "merged.db")
        everything = sorted(path.name for path in self.folder.iterdir())
        for names in ([], ["."], ["cacheblame.%r.db"], [*files, "./" + files[0]], everything,
                      ["merged.db"], ["cacheblame.db.old"]):
            with self.subTest(names=names):
                report = self.report(*names)
                self.assertEqual((report["profiles"], report.row("grid")["max"]), (2, 200))
        self.cacheblame("report", "-o", "merged.db")
        self.assert_one_line(self.cacheblame("report", "-o", files[0], status=2), "overwrite")

    def test_diff(self):
        for folder, size in ("before", 2), ("after", 3):
            (self.folder / folder).mkdir()
            self.run_ranks(size, "-o", f"{folder}/%r")
        diff = self.diff("before", "after")
        grid = diff.row("grid")
        self.assertEqual((grid["before"], grid["after"]), (300, 600))
        self.assertRegex(diff["notes"][0], "summed.* 2 .* 3 ")

    def test_what_does_not_fit(self):
        files = self.run_ranks(3)
        self.assertIn("first of rank 1", self.report(files[0], files[2])["notes"][0])
        self.record(["true"], [*FAULTS, "-o", "other.db"])
        self.assertIn("different programs", self.report(*files, "other.db")["notes"][0])
        self.edit("UPDATE metric SET unit = 'stalls'", "other.db")
        self.assert_one_line(self.cacheblame("report", ".", status=2), "units", "other.db")
        self.edit("UPDATE meta SET value = 'running' WHERE key = 'state'", files[2])
        self.assertFalse(self.report()["complete"])
        self.assertIn(files[2], self.report()["notes"][0])
        self.edit("DELETE FROM object WHERE name = 'grid'", files[1])
        self.assert_one_line(self.cacheblame("report", status=2), files[1], "damaged")
        self.assertEqual(self.report("--skip-damaged").row("grid")["value"], 400)
        self.edit("UPDATE count SET offset = offset - 1000", files[2])
        self.assert_one_line(self.cacheblame("report", files[2], files[0], status=2),
                             f"{files[2]} is damaged")
        self.write(files[1], "")
        self.assert_one_line(self.cacheblame("report", status=2), files[1], "--skip-damaged")

    def test_more_profiles_than_descriptors(self):
        [first] = self.run_ranks(1)
        for rank in range(1, 100):
            shutil.copy(self.folder / first, self.folder / f"cacheblame.{rank}.db")
        report = self.report(
            preexec_fn=harness.limit(resource.RLIMIT_NOFILE, 16))
        self.assertEqual([report.row("grid")[key] for key in SPREAD],
                         [10000, 100, 100, 100, 0, 100])
