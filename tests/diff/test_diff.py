# SPDX-License-Identifier: MIT
"""`cacheblame diff`, on programs that are built, edited and built again."""
import csv
import io
import itertools
import shutil

import harness
from harness import CACHES, FAULTS, OLD, PAGE, PROFILE

# The first page of a block faults in the allocator, and counts for the block.
PRELUDE = f"""
#include <stdlib.h>
#include <sys/prctl.h>
#define PAGES(n) ((n) * {PAGE}L)
#define ALIGNED __attribute__((aligned(PAGES(1))))
#define EACH(i, n) for (volatile long i = 0; i < PAGES(n); i += PAGES(1))
__attribute__((constructor)) static void small_pages(void) {{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}}
void touch(char *block, int pages) {{ EACH(i, pages) block[i] = 1; }}
"""


class DiffTest(harness.EndToEndTest):
    def build(self, name, source, *options):
        """Each build has a folder and a name of its own."""
        self.require_tools("cc")
        folder = self.folder / f"{name} build"
        folder.mkdir(exist_ok=True)
        (folder / "main.c").write_text(PRELUDE + source)
        self.execute(["cc", *(options or ["-g"]), "-o", name, "main.c"], cwd=folder)
        return folder / name


class FaultsTest(DiffTest):
    def setUp(self):
        super().setUp()
        self.require_perf_events()


class Matching(FaultsTest):
    """Each object takes a number of faults of its own, so a wrong pair shows."""

    def compare(self, before, after, *options):
        self.record([self.build("old", before, *options)])
        padding = "\n" * 3 + "int unused(int x) { return x * x + 1; }\n"
        self.record([self.build("new", padding + after, *options)])
        diff = self.diff()
        self.assertEqual(diff["notes"], [])
        for side in "before", "after":
            self.assertEqual(sum(row[side] for row in diff["rows"]), diff["total"][side])
        # The objects that the program touched on purpose.
        return {(row["before"], row["after"]): (row["match"], row["name"]) for row in diff["rows"]
                if row["kind"] in ("heap", "global") and max(row["before"], row["after"]) >= 20}

    def test_renamed_moved_new_and_gone(self):
        self.assertEqual(self.compare("""
            ALIGNED char fixed[PAGES(100)], kept[PAGES(100)];
            void parse(void) {
                char *buffer = malloc(PAGES(100));
                EACH(i, 26) buffer[i] = 3;
            }
            int main(void) {
                char *tmp1 = malloc(PAGES(100));
                char *grid = malloc(PAGES(100));
                char *index = malloc(PAGES(100));
                touch(kept, 21);
                touch(fixed, 22);
                EACH(i, 23) {
                    tmp1[i] = 1;
                }
                touch(grid, 24);
                EACH(i, 25) index[i] = 2;
                parse();
            }""", """
            ALIGNED char kept[PAGES(200)], *grid;
            void set_up(void) {
                grid = malloc(PAGES(100));
            }
            void render(void) {
                char *buffer = malloc(PAGES(100));
                EACH(i, 36) buffer[i] = 3;
            }
            int main(void) {
                char *queue = malloc(PAGES(100));
                char *weights = malloc(PAGES(100));
                char *fixed = malloc(PAGES(120));
                set_up();
                touch(kept, 31);
                touch(fixed, 32);
                EACH(i, 33) {
                    weights[i] = 1;
                }
                touch(grid, 34);
                EACH(k, 35) queue[k + 1] = 7;
                render();
            }"""), {(21, 31): ("same", "kept"), (22, 32): ("moved", "fixed"),
                    (23, 33): ("renamed", "weights"), (24, 34): ("moved", "grid"),
                    (25, 0): ("gone", "index"), (0, 35): ("new", "queue"),
                    (26, 0): ("gone", "buffer"), (0, 36): ("new", "buffer")})
        text = self.cacheblame("diff").stdout
        for row in r"weights .* 23 +33 +\+10 +\+43.5% +was tmp1", "fixed .* was global", "gone":
            self.assertRegex(text, row)
        for name in "tmp1", "weights":
            self.assertEqual(self.diff("--object", name)["total"]["change"], 10)
        self.assertEqual(self.diff("--object", "index")["total"]["percent"], -100)
        self.assertEqual(self.diff("--function", "main")["total"]["change"], 20)

    @staticmethod
    def blocks(*sizes_and_pages):
        return "int main(void) {\n" + "".join(
            f"{{ char *p = malloc(PAGES({size})); touch(p, {pages}); }}\n"
            for size, pages in sizes_and_pages) + "}\n"

    def test_one_name_many_times_with_and_without_symbols(self):
        before = self.blocks((100, 21), (100, 22), (200, 23), (300, 24), (400, 25))
        after = self.blocks((300, 34), (100, 32), (100, 31), (200, 33), (401, 35))
        for options in ["-g"], ["-g0"], ["-s"]:
            with self.subTest(options=options):
                self.assertEqual(set(self.compare(before, after, *options)),
                                 {(21, 32), (22, 31), (23, 33), (24, 34), (25, 35)})

    def test_stripped_blocks_of_unlike_sizes_stay_apart(self):
        self.assertEqual(set(self.compare(self.blocks((100, 21), (200, 22)),
                                          self.blocks((100, 31), (900, 32)), "-s")),
                         {(21, 31), (22, 0), (0, 32)})

    def test_parts_keep_their_order_when_all_double(self):
        source = """
            char *level[3];
            int main(void) {
                for (int i = 0; i < 3; i++)
                    level[i] = malloc(PAGES(%d) >> i);
                for (int i = 0; i < 3; i++)
                    touch(level[i], %d + i);
            }"""
        self.assertEqual(self.compare(source % (400, 21), source % (800, 31)),
                         {(20 + i, 30 + i): ("same", f"level[i] #{i}") for i in (1, 2, 3)})

    def test_contexts_whose_lines_moved(self):
        source = """
            struct { char *data; } slots[2];
            void grow(int slot, int pages) {
                slots[slot].data = malloc(PAGES(pages));
            }
            int main(void) {
                grow(0, %d);
                grow(1, %d);
                touch(slots[0].data, %d);
                touch(slots[1].data, %d);
            }"""
        rows = self.compare(source % (100, 200, 21, 22), source % (300, 400, 31, 32))
        self.assertEqual(set(rows), {(21, 31), (22, 32)})
        self.assertIn("(from main.c:", rows[21, 31][1])


TWO_ARRAYS = """
    int main(int argc, char **argv) {
        char *steady = malloc(PAGES(20000));
        char *varying = malloc(PAGES(20000));
        touch(steady, atoi(argv[1]));
        touch(varying, atoi(argv[2]));
    }"""


class TwoArraysTest(FaultsTest):
    def setUp(self):
        super().setUp()
        self.program = self.build("arrays", TWO_ARRAYS)

    def measure(self, *pages, options=FAULTS):
        # The kernel counts a period down on each processor, so a migration would move the samples.
        self.record([self.program, *pages], options, preexec_fn=harness.stay_on_one_processor)


class Limits(TwoArraysTest):
    def status(self, limit, *others):
        return self.cacheblame("diff", "--object", "varying", f"--fail-above={limit}", *others,
                               status=None).returncode

    def test_only_more_than_the_limit_fails(self):
        self.measure(52, 200)
        self.measure(52, 210)
        for limit in "5", "5%", "5 %", " 5.0% ", "+5", "5.01", "1e2", "1000":
            self.assertEqual(self.status(limit), 0, limit)
        for limit in "4.99", "0", "0%", "0.5", ".5", "4%":
            self.assertEqual(self.status(limit), 1, limit)
        for limit in "", "%", "5x", "five", "-1", "0,5", "nan", "inf", "5%%", "0x5":
            self.assertEqual(self.status(limit), 2, limit)
        self.assertEqual(self.status(0, PROFILE, PROFILE), 0)
        self.assertEqual(self.status(0, PROFILE, OLD), 0)
        result = self.cacheblame("diff", "--function", "touch", "--fail-above", "3", status=1)
        self.assertRegex(result.stdout, "Worse: .* 4.0%.* 250 .* 260")
        self.assertRegex(result.stderr, r"\Acacheblame: .* 4.0%.* --fail-above 3%\n\Z")
        diff = self.diff("--function", "touch", "--fail-above", "3", status=1)
        self.assertEqual((diff["result"], diff["failed"]), ("worse", True))
        self.assertFalse(self.diff()["failed"])

    def test_any_growth_from_zero_fails(self):
        self.measure(50, 1)
        self.measure(50, 2)
        self.assertEqual(self.status("1e9", "--function", "touch"), 1)
        diff = self.diff("--object", "varying", "--function", "touch")
        self.assertEqual([diff["total"][key] for key in ("before", "after", "percent")],
                         [0, 1, None])
        self.assertEqual(diff["result"], "worse")
        self.assertIn("from zero", diff["verdict"])

    def test_growth_within_noise_fails_and_says_so(self):
        for pages in 1000, 1100:
            self.measure(0, pages, options=("--source", "faults", "--period", "23"))
        result = self.cacheblame("diff", "--fail-above", "1", status=1)
        self.assertIn("noise", result.stderr)
        self.assertEqual(self.diff()["result"], "unclear")


class Formats(TwoArraysTest):
    def test_all_formats_agree(self):
        self.measure(300, 900)
        self.measure(400, 100)
        diff = self.diff()
        self.assertEqual([(row["name"], row["change"], round(row["percent"], 1), row["noise"])
                          for row in diff["rows"][:2]],
                         [("varying", -800, -88.9, 0), ("steady", 100, 33.3, 0)])
        self.assertEqual(diff["total"]["before"], self.report(OLD)["total"])
        [note] = diff["notes"]
        self.assertRegex(note, "arguments.* 300 900 .* 400 100 ")
        for names in ["-i", OLD, PROFILE], [OLD, "--input", PROFILE], ["-i", OLD, "--", PROFILE]:
            self.assertEqual(self.diff(*names), diff)
        self.assertEqual(self.report("-i", OLD)["total"], diff["total"]["before"])
        result = self.cacheblame("diff", "--format", "csv")
        self.assertIn(diff["notes"][0], result.stderr)
        keys = "name", "before", "after", "change", "match"
        self.assertEqual(
            [[row[key] for key in keys] for row in csv.DictReader(io.StringIO(result.stdout))],
            [[str(row[key]) for key in keys] for row in diff["rows"]])
        text = self.cacheblame("diff", "-n", "1", env={"COLUMNS": "60"}).stdout
        self.assertRegex(text, r"\nvarying .* 900 +100 +-800 +-88.9%\n\d+ more .*\ntotal ")
        self.assertLessEqual(max(map(len, text.splitlines())), 60)
        self.assertTrue(text.splitlines()[-1].startswith("Better:"), text)


class Noise(TwoArraysTest):
    def sample(self, name, period, seed, *pages):
        self.measure(*pages, options=("--source", "faults", "--period", period, "--period-mode",
                                      "random", "--seed", seed, "-o", name))
        return name

    def test_repeated_runs_are_noise_and_a_change_is_not(self):
        runs = [self.sample(f"{seed}.db", period, seed, 6000, 6000)
                for seed, period in enumerate([20, 20, 20, 40, 400])]
        changes = set()
        for pair in itertools.combinations(runs, 2):
            diff = self.diff(*pair)
            for row in diff["total"], diff.row("steady"), diff.row("varying"):
                self.assertTrue(row["within_noise"], f"{pair}\n{diff}")
                changes.add(row["change"])
            self.assertEqual(diff["result"], "unclear")
        self.assertGreater(len(changes), 3)
        diff = self.diff(runs[0], self.sample("fixed.db", 20, 9, 6000, 2000))
        self.assertEqual([row["within_noise"]
                          for row in (diff["total"], diff["rows"][0], diff.row("steady"))],
                         [False, False, True])
        self.assertEqual(diff["rows"][0]["name"], "varying")
        self.assertRegex(self.cacheblame("diff", runs[0], "fixed.db").stdout,
                         r"\nvarying .*%\n(.*\n)*steady .* within noise\n")

    def test_an_object_that_a_long_period_misses_is_not_new(self):
        self.measure(0, 200, options=("--source", "faults", "--period", "5000"))
        self.measure(0, 200)
        diff = self.diff()
        self.assertEqual([diff.row("varying")[key] for key in ("before", "after", "within_noise")],
                         [0, 200, True])
        self.assertIn("estimated", diff["meaning"])


SWEEP = """
    static volatile double grid[512][512] __attribute__((aligned(64)));
    void sweep(void) {
        for (int i = 0; i < 512; i++)
            for (int j = 0; j < 512; j++)
                grid%s = 1;
    }
    int main(void) { sweep(); }"""


class Simulation(DiffTest):
    def setUp(self):
        super().setUp()
        self.require_tracer()
        self.sim(self.build("columns", SWEEP % "[j][i]", "-g", "-O1"))
        self.fixed = self.build("rows", "\n\n" + SWEEP % "[i][j]", "-g", "-O1")

    def sim(self, program, *options, cache=CACHES):
        self.cacheblame("sim", "-q", "--cache", cache, *options, "--", program)

    def test_exchanged_loops_miss_an_eighth_as_often(self):
        self.sim(self.fixed)
        diff = self.diff("--level", "l1", "--fail-above", "0")
        self.assertEqual([diff["rows"][0][key] for key in ("name", "before", "after", "noise")],
                         ["grid", 512 * 512, 512 * 64, 0])
        # The loader's small variables miss or not by where they happen to lie.
        unmatched = [row for row in diff["rows"] if row["match"] in ("new", "gone")
                     and row["before"] + row["after"] > 5]
        self.assertEqual((diff["notes"], unmatched), ([], []))
        for level, totals in self.diff()["levels"].items():
            self.assertEqual(totals["after"], self.report("--level", level)["total"])
        self.assertEqual(self.diff("--object", "grid")["levels"]["L2"]["percent"], -87.5)
        self.assertRegex(self.cacheblame("diff").stdout,
                         r"\nL1 misses .*\nL2 misses .*\nestimated time .*\n\nBetter")

    def test_a_simulated_padding_against_the_plain_run(self):
        self.sim(self.folder / "columns build" / "columns", "--pad", "grid=4096+64")
        diff = self.diff("--level", "L2")
        [note] = diff["notes"]
        self.assertRegex(note, f"{PROFILE} .*grid padded")
        self.assertEqual((diff["rows"][0]["name"], diff["rows"][0]["match"]), ("grid", "same"))
        self.assertLess(diff["rows"][0]["percent"], -80)

    def test_other_caches_and_scopes(self):
        self.sim(self.fixed, "--within", "sweep", cache="L1=64K:8:64")
        self.assert_one_line(self.cacheblame("diff", status=2), "level L2", "--level")
        self.assert_one_line(self.cacheblame("diff", "--level", "L2", status=2), "no level 'L2'")
        caches, within = self.diff("--level", "L1")["notes"]
        self.assertRegex(caches, "L1=32K.*L1=64K")
        self.assertIn("sweep", within)


class Refusals(TwoArraysTest):
    def refused(self, arguments, *words):
        result = self.cacheblame("diff", "--fail-above=0", *arguments, status=2)
        self.assert_one_line(result, *words)

    def test_bad_input(self):
        self.measure(1, 1)
        self.refused([], "measure twice")
        self.refused([PROFILE], "two profiles", "got 1")
        self.refused([PROFILE] * 3, "got 3")
        self.refused([PROFILE, "missing.db"], "missing.db", "No such file")
        self.refused([self.program, PROFILE], self.program)
        self.refused(["--object", "absent", PROFILE, PROFILE], "'absent'")
        self.refused(["--format", "pprof"], "text, json, csv or html")
        self.measure(1, 1, options=("--source", "timer"))
        self.refused([], "faults", "timer")

    def test_synthetic_units_and_losses(self):
        self.measure(1, 1)
        shutil.copy(self.folder / PROFILE, self.folder / OLD)
        self.assertEqual(self.diff()["result"], "unchanged")
        self.edit("REPLACE INTO meta VALUES('state', 'running'), ('lost', 7)")
        cut, lost = self.diff()["notes"][:2]
        self.assertRegex(cut, f"^{PROFILE}: .*cut short")
        self.assertRegex(lost, f"^{PROFILE}: 7 .*lost")
        self.edit("UPDATE metric SET unit = 'loads'")
        self.refused([], "counts faults", "counts loads")
