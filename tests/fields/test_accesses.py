# SPDX-License-Identifier: MIT
"""Types that come from the instructions that access a row, since its blocks have none."""
import pathlib
import unittest

import harness

SOURCE = pathlib.Path(__file__).resolve().parent / "programs" / "pools.c"
WALKED = 2000 * 20
CACHE = ("--cache", "L1=4K:4:64")
POOL = ["region: stop.title[]", "region: struct stop", "region: struct visit"]


@unittest.skipUnless(harness.IS_X86_64, "machine code is read only on x86-64")
class Pools(harness.EndToEndTest):
    seconds = 4

    def build(self, compiler="gcc", *flags):
        self.require_tools(compiler)
        self.require_tracer()
        self.execute([compiler, "-g", *(flags or ["-O2"]), SOURCE, "-o", "program"])

    def check(self):
        report = self.report("--by", "field", "--top", "100")
        for name, field in ("region: struct visit", "fare"), ("region: stop.title[]", None):
            self.assertEqual(report.row(name, field=field)["value"], WALKED)
        stops = sum(row["value"] for row in report.rows("region: struct stop") if row["field"])
        self.assertAlmostEqual(stops, WALKED, delta=WALKED / 10)
        [price] = [row for row in report["rows"] if row["field"] == "price"]
        self.assertEqual((price["type"], price["value"]), ("struct ticket", WALKED))
        self.assertNotIn(": ", price["name"])

    def test_each_compiler(self):
        for build in ("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O2"):
            with self.subTest(build):
                self.build(*build)
                self.cacheblame("sim", "-q", *CACHE, "--", "./program")
                self.check()

    def test_a_trace_keeps_the_types(self):
        self.build()
        self.cacheblame("trace", "record", "-q", "-o", "run.trace", "--", "./program")
        (self.folder / "program").unlink()
        self.cacheblame("sim", "-q", *CACHE, "--trace", "run.trace")
        self.check()

    def test_the_pools_name_selects_its_types(self):
        self.build()
        self.cacheblame("sim", "-q", *CACHE, "--detail", "--", "./program")
        rows = self.report("--object", "region")["rows"]
        self.assertEqual(sorted(row["name"] for row in rows if row["share"] > 0.1), POOL)
        [advice] = self.report().row("region: struct visit")["advice"][:1]
        self.assertEqual(advice["kind"], "line_use")

    def test_reuse_has_whole_pools(self):
        self.build()
        self.cacheblame("sim", "-q", *CACHE, "--reuse", "--", "./program")
        self.assertEqual(self.report()["rows"][0]["name"], "region")

    def test_compare_has_whole_pools(self):
        self.build()
        self.cacheblame("sim", "-q", *CACHE, "-o", "split.db", "--", "./program")
        self.cacheblame("compare", "-q", *CACHE, "--profile", "split.db", "--", "./program")
        pool = self.report().row("region")
        [found] = [entry for entry in pool["estimates"] if entry["method"] == "sim"]
        self.assertAlmostEqual(found["share"], pool["exact"], delta=0.01)

    def test_a_heap_that_was_not_tracked(self):
        self.build("gcc", "-O2", "-static")
        self.cacheblame("sim", "-q", *CACHE, "--", "./program")
        row = self.report("--by", "field").row("untracked heap: struct ticket", field="price")
        self.assertEqual(row["value"], WALKED)
