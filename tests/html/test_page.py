# SPDX-License-Identifier: MIT
"""Makes real profiles, writes each as NAME.html, .json and .txt, and has browsers check them."""
import os
import pathlib
import shutil

import harness
from harness import CACHES, FAULTS, ROOT, example, workload
from synthetic import SyntheticPmu

HERE = pathlib.Path(__file__).resolve().parent

CACHE = "--cache", CACHES
# Names keeps the loader's rows, which take most of the time of an export.
IN_MAIN = "--within", "main"
BROWSER_TIMEOUT = 200


class PageTest(harness.TracerTest):
    def export(self, name, *options, formats=("html", "json", "txt"), command="report"):
        for extension in formats:
            self.cacheblame(command, *options, "-o", f"{name}.{extension}")

    def sim(self, *arguments):
        return self.cacheblame("sim", "-q", *arguments)

    def browse(self, browser, *suites):
        """Firefox is slow to start, so one start runs all the suites."""
        self.require_tools("node", browser)
        if not (ROOT / "node_modules" / "puppeteer-core").exists():
            self.skipTest("scripts/install-node-modules has not been run")
        self.once(self.make_pages)
        process = self.spawn(["node", HERE / "run.js", shutil.which(browser), *suites],
                             env={"HOME": str(self.folder), "TMPDIR": str(self.folder)})
        output = process.communicate(timeout=BROWSER_TIMEOUT)
        self.assertEqual(process.returncode, 0, "\n".join(output))


class InBothBrowsers:
    def test_in_chromium(self):
        self.browse("chromium", *self.suites)

    def test_in_firefox(self):
        self.browse("firefox-esr", *self.suites)


class Simulated(InBothBrowsers, PageTest):
    seconds = 45
    suites = "parity", "simulated", "choices", "fields", "diff", "reuse", "studies", "names"

    def make_pages(self):
        self.make_phases()
        self.make_scattered()
        self.make_weather()
        self.make_studies()
        self.make_markup()
        for name, *options in (
                ("wide", *CACHE, *IN_MAIN, *workload("html_wide")),
                ("nameless", *CACHE, *IN_MAIN, *workload("html_nameless")),
                ("streams", "--streams", "--cache", "L1=4K:8:64", *workload("sim_streams"))):
            self.sim(*options)
            self.export(name)
        self.sim("--reuse", "--cache", "L1=16K:full:64,L2=256K:8:64", *IN_MAIN,
                 *workload("reuse_fits"))
        self.export("reuse", "--level", "L1", "--curves", "--reuse", formats=["html", "json"])
        self.export("reuse", "--level", "L1", formats=["txt"])

    def make_phases(self):
        self.sim("--detail", *CACHE, *IN_MAIN, *workload("html_phases"))
        self.export("default")
        self.export("L1", "--level", "L1")
        self.export("L2", "--level", "L2", formats=["json"])
        self.export("loops", "--level", "L1", "--by", "loop", "--object", "records",
                    formats=["json"])
        self.export("filtered", "--level", "L1", "--object", "table")
        self.export("late", "--time", "50%-100%")
        self.export("function", "--function", "main")

    def make_scattered(self):
        self.sim("--detail", *CACHE, *IN_MAIN, *workload("html_scattered"))
        self.export("scattered", formats=["html", "json"])
        self.export("top", "--level", "L1", "--top", "1")

    def make_weather(self):
        self.sim("--detail", *CACHE, *IN_MAIN, *example("weather"))
        self.export("weather")
        self.export("tree", "--tree", formats=["txt"])
        self.export("costs", "--costs", formats=["txt"])
        self.sim("--detail", *CACHE, *IN_MAIN, *example("weather_fixed")[:1], "5")
        self.export("diff", command="diff")

    def study(self, command, *options):
        return self.cacheblame(command, "-q", "--cache", "L2=2M:8:64", *options, "--",
                               *workload("studies", "figure2"))

    def make_studies(self):
        self.write("iterations.txt", self.study("search", "--ways", "2", "--iterations").stderr)
        self.export("search")
        self.study("compare", "--ways", "2,10")
        self.export("compare")
        [(passes,)] = self.query("""SELECT json_group_object(label, regions) FROM (
            SELECT name || ', pass ' || pass AS label, count(*) AS regions
            FROM step JOIN method ON method = id GROUP BY method, pass)""")
        self.assertIn("10-way search, pass 1", passes)
        self.write("passes.json", passes)

    def make_markup(self):
        self.require_tools("cc", "objcopy")
        markup = b"</script><script>document.title='run'</script><!--\"&amp;\x1b[31m\xff@DATA@"
        source = os.fsdecode(b"<img src=x onerror=alert(1)>'\xfe.c")
        (self.folder / source).write_bytes(
            b"volatile char placeholder[1 << 20];\n"
            b"int main(void) {\n"
            b"    for (int i = 0; i < 1 << 24; i += 64) placeholder[i & 0xfffff] = 1;"
            b" // " + markup + b"\n"
            b"}\n")
        self.execute(["cc", "-g", "-O1", "-o", "program", source])
        self.execute(["objcopy", "--redefine-sym", "placeholder=<script>\udcff</script><!--",
                      "program"])
        for name, *options in ("sim", "--detail", "--reuse"), ("compare",):
            self.cacheblame(name, "-q", *options, *CACHE, "--", "./program", os.fsdecode(markup))
            self.export(f"markup-{name}", formats=["html", "json"])


class Sampled(InBothBrowsers, PageTest):
    seconds = 15
    suites = ["sampled"]

    def make_pages(self):
        self.require_perf_events()
        self.record(workload("html_phases"), FAULTS)
        self.export("faults")
        # A fresh recording of so short a program could have any samples, or none.
        timer = harness.TESTS / "formats/1/sampled.db"
        self.export("timer", timer)
        self.write("quoted.db", timer.read_bytes())
        self.query("UPDATE meta SET value = 'echo `--own`' WHERE key = 'command'",
                   profile="quoted.db")
        self.export("withheld", "quoted.db", "quoted.db", command="diff", formats=["html", "json"])
        self.record(workload("outcomes", "levels"), (),
                    env=SyntheticPmu(self.folder, "zen4").environment)
        self.export("synthetic")
        # It takes bursts wherever they work. The page is only held against its own text.
        self.record([harness.EXAMPLES / "particles"], ())
        self.export("recorded")


class Many(PageTest):
    seconds = 8

    def make_pages(self):
        self.sim("--reuse", "--cache", "L1=32K:8:64", *IN_MAIN, *workload("html_many"))
        self.export("many", formats=["html", "json"])

    def test_ten_thousand_objects(self):
        self.browse("chromium", "many")


class Files(PageTest):
    def test_other_views_give_the_same_page(self):
        self.sim(*CACHE, *IN_MAIN, *workload("html_phases"))
        page = self.cacheblame("report", "--format", "html").stdout
        for options, warns in (["--by", "line"], True), (["--tree"], False), (["--costs"], False):
            result = self.cacheblame("report", "--format", "html", *options)
            self.assertEqual((result.stdout == page, "no effect" in result.stderr), (True, warns))

    def test_diff_takes_its_output_as_report_does(self):
        for cache in CACHES, "L1=1M:8:64,L2=4M:8:64":
            self.sim("--cache", cache, *IN_MAIN, *workload("html_phases"))
        for extension, name in ("HTML", "html"), ("json", "json"), ("csv", "csv"), ("x", "text"):
            self.assertEqual(self.cacheblame("diff", "-o", f"a.{extension}").stdout, "")
            self.assertEqual(self.read(f"a.{extension}").decode(),
                             self.cacheblame("diff", "--format", name, "-o", "-").stdout)
        self.cacheblame("diff", "--format", "json", "-o", "b.html")
        self.assertEqual(self.read("b.html"), self.read("a.json"))
        self.cacheblame("diff", "--level", "L1", "--fail-above", "1", "-o", "failed.html",
                        harness.PROFILE, harness.OLD, status=1)
        self.assertIn(b"Worse: ", self.read("failed.html"))

        before = self.contents()
        for name, words in (harness.PROFILE, "overwrite"), ("a.pprof", "csv or html"):
            self.assert_one_line(self.cacheblame("diff", "-o", name, status=2), name, words)
        self.cacheblame("diff", "-o", "a.HTML", "--object", "nothing", status=2)
        self.assertEqual(self.contents(), before)

    def test_the_steps_are_bounded(self):
        # Twice, since one search may finish within the bound.
        printed = self.cacheblame("search", "-q", "--cache", "L1=4K:8:64", "--ways", "64",
                                  "--objects", "100", "--interval", "500", "--iterations", "--",
                                  "sh", "-c", '"$0"; "$0"', *workload("html_many")).stderr
        self.assertIn(len(self.query("SELECT * FROM step")), range(1900, 2001))
        kept = len(self.query("SELECT DISTINCT pid, pass, iteration FROM step"))
        omitted = self.meta("omitted_iterations")
        self.assertGreater(omitted, 0)
        self.assertEqual(kept + omitted, printed.count(", iteration "))
