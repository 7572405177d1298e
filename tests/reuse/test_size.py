# SPDX-License-Identifier: MIT
"""`predict --size` against the simulator, and what it says of poor models and bad input."""
import pathlib
import shutil
import tempfile

import harness
from harness import PROFILE, unwrapped, workload

CAPACITY = 128 * 1024
CACHE = "L1=128K:8:64"
SMALL = "L1=32K:8:64"
TLB = "TLB=64:4:4K"
SIZES = {"multiply": (20, 30, 40, 50), "stencil": (13, 17, 21, 25), "subsets": (12, 14, 16),
         "planes": (42, 50, 58, 66), "arrays": (130, 150, 170), "erratic": (23, 30, 35, 41, 48)}


class Size(harness.TracerTest):
    seconds = 20

    @classmethod
    def setUpClass(cls):
        cls.runs = pathlib.Path(tempfile.mkdtemp(prefix="cacheblame-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.runs)

    def sim(self, kernel, size, cache, output, *options):
        # Fitting the loader's accesses takes most of a prediction's time, so one kernel has them.
        within = [] if kernel == "stencil" else ["--within", "main"]
        self.cacheblame("sim", "-q", "--cache", cache, *within, *options, "-o", output, "--",
                        *workload("sized", kernel, size))

    def simulate(self, kernel, size, *options):
        """Returns a profile that all tests share."""
        path = self.runs / f"{kernel}-{size}.db"
        if not path.exists():
            self.sim(kernel, size, CACHE, path, *options)
        return path

    def inputs(self, kernel):
        return [f"{size}:{self.simulate(kernel, size, '--reuse')}" for size in SIZES[kernel]]

    def edited(self, operand, name, *statements):
        size, path = operand.split(":", 1)
        shutil.copy(path, self.folder / name)
        for sql in statements:
            self.edit(sql, name)
        return f"{size}:{name}"

    def assert_as_simulated(self, kernel, size, cache, *names):
        """Returns the simulator's levels, once each is predicted within 10% in all and by name."""
        self.sim(kernel, size, cache, "truth.db")
        self.cacheblame("predict", "-q", "--size", size, "--cache", cache, *self.inputs(kernel))
        predicted, truth = self.report(), self.report("truth.db")
        for ours, real in (predicted, truth), *((predicted.row(n), truth.row(n)) for n in names):
            self.assertEqual(ours["levels"].keys(), real["levels"].keys(), predicted["notes"])
            for level, counts in real["levels"].items():
                self.assertAlmostEqual(ours["levels"][level]["misses"] / counts["misses"], 1,
                                       delta=0.1, msg=level)
        return {level: counts["misses"] for level, counts in truth["levels"].items()}

    def assert_withheld(self, levels, words):
        """No form of the prediction has those levels, and each says why."""
        report = self.report()
        self.assertEqual(report["prediction"]["withheld_levels"], levels)
        self.assertEqual(self.query("SELECT * FROM reuse"), [])
        stored = [level for level, in self.query("SELECT level FROM metric")]
        self.assertFalse(set(levels) & {*report["levels"], *report["rows"][0]["levels"], *stored})
        for text in report.notes, unwrapped(self.cacheblame("report").stdout):
            self.assertRegex(text, f"{levels[0]} .*withheld.*{words}.*cacheblame sim")

    def check_fourfold(self, kernel, arrays):
        """Returns the output, and the misses of the first array for each of its lines, by size."""
        size = 4 * SIZES[kernel][-1]
        output = self.cacheblame("predict", "--size", size, *self.inputs(kernel)).stdout
        predicted, simulated = self.report(), self.report(self.simulate(kernel, size))
        for name in arrays:
            row, truth = predicted.row(name), simulated.row(name)
            self.assertAlmostEqual(row["value"] / truth["value"], 1, delta=0.1, msg=name)
            self.assertEqual(row["bytes"], truth["bytes"])
        self.assertAlmostEqual(predicted["accesses"] / simulated["accesses"], 1, delta=0.05)
        self.assertEqual(predicted["prediction"]["size"], size)
        self.assertRegex(output, r"an\sestimated\s\S+\saccesses")
        self.assertNotRegex(output, "withheld|far beyond|Three sizes")
        self.assertEqual(self.query("SELECT id FROM reuse_group WHERE accesses != (SELECT"
                                    " total(count) FROM reuse"
                                    " WHERE reuse_group = id AND block = 64)"), [])
        [(farthest, lines)] = self.query("SELECT max(most), sum(count * (least IS NULL))"
                                         " FROM reuse WHERE block = 64")
        self.assertLessEqual(farthest, lines)
        rows = {n: self.report(self.simulate(kernel, n)).row(arrays[0])
                for n in (*SIZES[kernel], size)}
        return output, {n: row["value"] / (row["bytes"] / 64) for n, row in rows.items()}

    def test_matrix_multiply_beyond_a_cliff(self):
        output, fetches = self.check_fourfold("multiply", "bac")
        # Each small run fetches b once. The large one fetches it for every row of a.
        self.assertGreater(fetches.pop(200), 190)
        self.assertLess(max(fetches.values()), 1.1)
        self.assertRegex(output, r"\nb: 8 n\^2 bytes, n\^3 \+ 1\S* n\^2 accesses, 0\.12\d n\^2")
        self.assertRegex(output, r"% +0\.1\d+ .*\^3.* at distance 0\.12\d .*\^2.* \(sized\.c:\d+\)")
        self.assertIn("steps 1,600 B", unwrapped(output))
        self.assertIn(self.meta("size_formulas"), output)
        # The largest footprint of a loop is that of the three matrices.
        [(footprint,)] = self.query("SELECT max(mean) FROM footprint")
        self.assertAlmostEqual(footprint / (3 * 200 * 200 / 8), 1, delta=0.05)

        self.cacheblame("predict", "-q", "--cache", "L1=2M:16:64", "-o", "larger.db")
        self.assertAlmostEqual(self.report("larger.db").row("b")["value"], 5000, delta=100)
        self.assertEqual(self.report("larger.db")["prediction"]["size"], 200)
        self.assertRegex(self.cacheblame("report", "larger.db").stdout, "size 200 from 20:")

    def test_columns_that_nearly_fill_a_cache(self):
        # A column of b takes 200 of 256 lines. Its stride spreads it evenly, so it stays.
        self.assert_as_simulated("multiply", 200, "L1=16K:4:64", "b")

    def test_columns_that_crowd_sets(self):
        # Rows of 28 lines reach 16 of the 64 sets, and rows of 32 lines two.
        for size in 224, 256:
            self.cacheblame("predict", "-q", "--size", size, "--cache", SMALL,
                            *self.inputs("multiply"))
            self.assertAlmostEqual(self.report().row("b")["value"] / size ** 3, 1, delta=0.05)

    def test_planes_that_collide_at_one_size(self):
        apart, colliding = (self.assert_as_simulated("planes", size, f"{SMALL},{TLB}", "block")
                            for size in (250, 256))
        self.assertRegex(self.report()["notes"][0], r"same sets of L1.* 8\d\.\d%")
        self.assertGreater(colliding["L1"], 7 * apart["L1"])
        self.assertGreater(colliding["TLB"], 100 * apart["TLB"])

    def test_arrays_that_start_alike_in_their_pages(self):
        misses = self.assert_as_simulated("arrays", 300, SMALL, "mass", "fz")
        self.assertGreater(misses["L1"], 0.95 * 2 * 10 * 300 * 300)

    def test_pages_of_rows_and_planes_that_were_small_in_the_inputs(self):
        self.assert_as_simulated("multiply", 256, f"{CACHE},{TLB}", "b")
        self.assert_as_simulated("stencil", 100, f"{CACHE},{TLB}", "grid", "next")
        self.assertEqual(self.query("SELECT id FROM reuse_group WHERE accesses != (SELECT"
                                    " total(count) FROM reuse"
                                    " WHERE reuse_group = id AND block = 4096)"), [])

    def test_withholds_collisions_from_inputs_without_starts(self):
        inputs = [self.edited(operand, f"{i}.db", "DELETE FROM meta WHERE key = 'reuse_starts'")
                  for i, operand in enumerate(self.inputs("planes"))]
        self.cacheblame("predict", "-q", "--size", 256, "--cache", f"{SMALL},L2=1M:16:64", *inputs)
        self.assert_withheld(["L1"], "how far apart")
        self.assertAlmostEqual(self.report().row("block")["value"], 2 * 10 * 256 * 256 / 8,
                               delta=1000)

    def test_withholds_a_cache_at_a_cliff(self):
        # The matrix b takes 312 KB.
        self.cacheblame("predict", "-q", "--size", 200, "--cache", "L1=16K:4:64,L2=320K:10:64",
                        *self.inputs("multiply"))
        self.assert_withheld(["L2"], "at a cliff for b")
        self.assertEqual(self.report()["level"], "L1")

    def test_withholds_an_object_whose_fit_fails(self):
        output = self.cacheblame("predict", "--size", 120, *self.inputs("erratic")).stdout
        report = self.report("--all")
        self.assertEqual(report["prediction"]["withheld_objects"], ["jumpy"])
        self.assertNotIn("jumpy", [row["name"] for row in report["rows"]])
        self.assertEqual(self.query("SELECT * FROM object WHERE name = 'jumpy'"), [])
        self.assertRegex(unwrapped(output), "steady: .* the fit for jumpy")
        self.assertNotIn("jumpy:", output)
        self.assertAlmostEqual(report.row("steady")["value"], 2 * 32 * 120 * 120 / 8, delta=1000)
        self.assertGreater(report.row("(withheld objects)")["value"], 0)

    def test_other_caches_go_back_to_the_inputs(self):
        inputs = [self.edited(text, f"{i}.db") for i, text in enumerate(self.inputs("planes"))]
        self.cacheblame("predict", "-q", "--size", 256, "--cache", "L1=64K:16:64", *inputs)
        roomy = self.report()["total"]
        self.cacheblame("predict", "-q", "--cache", SMALL, "-o", "small.db")
        self.assertGreater(self.report("small.db")["total"], 7 * roomy)
        (self.folder / "1.db").unlink()
        self.assert_one_line(self.cacheblame("predict", "--cache", SMALL, status=2),
                             "needs its inputs", "1.db")

    def test_stencil_beyond_a_cliff(self):
        _, fetches = self.check_fourfold("stencil", ["grid", "next"])
        # The grid is filled, read and written. Unless four planes fit, reading fetches it thrice.
        self.assertLess(4 * 25 * 25 * 8, CAPACITY)
        self.assertGreater(fetches.pop(100), 4.5)
        self.assertLess(max(fetches.values()), 3.1)

    def test_withholds_all_of_growth_that_is_not_polynomial(self):
        result = self.cacheblame("predict", "--size", 20, *self.inputs("subsets"), status=1)
        self.assertRegex(result.stderr, "L1 .*withheld.* sums")
        self.assertEqual(result.stdout, "")
        self.assertFalse((self.folder / PROFILE).exists())

    def test_warns_of_few_and_distant_sizes(self):
        inputs = self.inputs("multiply")
        for size, given, words in [("5k", inputs[1:], "(?s)Three sizes.*100 times"),
                                   (2.5, inputs[:3], "far below"),
                                   (90, [*inputs[1:], "6" + inputs[0][1:]], "fewer accesses")]:
            result = self.cacheblame("predict", "-q", "--size", size, *given, status=None)
            self.assertRegex(result.stderr, words)

    def test_order_names_and_builds_do_not_matter(self):
        inputs = self.inputs("multiply")
        self.cacheblame("predict", "--size", 200, *inputs)
        expected = self.report().row("b")["value"]
        rebuilt = self.edited(
            inputs[1], "at 12:30:a.db", "UPDATE loop SET address = address + 48",
            *(f"UPDATE {table} SET module = '/other/sized30', file = '/other/sized.c'"
              " WHERE file LIKE '%sized.c'" for table in ("object", "scope")),
            "UPDATE object SET id = id + 5000", "UPDATE reuse_group SET object = object + 5000",
            *(f"DELETE FROM {table}"
              for table in ("count", "position", "stride", "eviction", "stack")))
        self.cacheblame("predict", "--size", "2e2", inputs[3], rebuilt, inputs[0], inputs[2])
        self.assertEqual(self.report().row("b")["value"], expected)

    def test_a_build_with_other_loops_and_paths_with_a_tilde(self):
        first, *others = self.inputs("multiply")[:3]
        unrolled = self.edited(first, "unrolled.db", "UPDATE scope SET line = line + 1000")
        self.cacheblame("predict", "-q", "--size", 60, unrolled,
                        *(text.replace(str(self.runs), "~") for text in others),
                        env={"HOME": str(self.runs)})

    def test_predictions_that_cannot_be_summed(self):
        inputs = self.inputs("multiply")
        for name, *options in (("a.db", "--size", 60, *inputs),
                               ("same.db", "--size", "6e1", *inputs),
                               ("size.db", "--size", 70, *inputs),
                               ("run.db", self.simulate("multiply", 50)),
                               ("model.db", "--model", "binomial", "--size", 60, *inputs)):
            self.cacheblame("predict", "-q", "-o", name, *options)
        self.edited(f"60:{self.folder / 'a.db'}", "part.db",
                    "UPDATE meta SET value = 'object\tb\n' WHERE key = 'withheld'")
        self.assertEqual(self.report("a.db", "same.db")["total"], 2 * self.report("a.db")["total"])
        for name, words in (("size.db", "problem sizes"), ("run.db", "problem sizes"),
                            ("model.db", "models"), ("part.db", "withheld figures")):
            self.assert_one_line(self.cacheblame("report", "a.db", name, status=2),
                                 f"different {words}", name)

    def test_bad_input(self):
        first, second, third, last = inputs = self.inputs("multiply")
        path = last.split(":", 1)[1]
        self.cacheblame("predict", "-q", "--size", 60, "-o", "predicted.db", *inputs[:3])
        wider = self.edited(last, "wider.db", "UPDATE reuse SET block = 128 WHERE block = 64",
                            "UPDATE meta SET value = '128,4096' WHERE key = 'reuse_blocks'")
        good = ("--size", 200, first, second, third)
        for arguments, *words in [
            (("--size", 200), "too few sizes"),
            (("--size", 200, first, second), "too few sizes", "got 2"),
            ((*good, f"20.0:{path}"), "size 20 is given twice"),
            *(((*good, f"{size}:{path}"), "positive number") for size in (0, "x", "", "nan")),
            *((("--size", size, *inputs), "--size must be") for size in (0, -4, "big", "")),
            *((("--size", size, *inputs), "--size is too large")
              for size in ("1e16", "1e999", "2000000G", "9" * 30)),
            (("--size", "1e-16", *inputs), "--size is too small"),
            ((*good, f"1e16:{path}"), "too large"),
            (("--size", "1e12", *inputs), "too many accesses"),
            ((*good, path), "has no size"),
            ((*good, "50:" + first.split(":", 1)[1]), "twice: for size 20 and for size 50"),
            ((*good, "50:"), "names no profile"),
            ((*good, "50:missing.db"), "missing.db"),
            ((*good, f"200:{self.simulate('multiply', 200)}"), "no reuse distances"),
            ((*good, "60:predicted.db"), "itself predicted"),
            ((*good, self.inputs("planes")[-1]), "different programs"),
            ((*good, wider), "different block sizes", "64,4096 and 128,4096"),
            ((*good, "--cache", "L1=32K:8:32"), "blocks of 32 bytes"),
            ((*good, "--term", "2^n"), "--term", "'2^n'"),
            (inputs, "needs --size"),
        ]:
            with self.subTest(arguments=arguments):
                self.assert_one_line(self.cacheblame("predict", *arguments, status=2), *words)
                self.assertFalse((self.folder / PROFILE).exists())
