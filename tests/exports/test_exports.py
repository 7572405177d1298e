# SPDX-License-Identifier: MIT
"""Has callgrind_annotate and pprof read the exports of tests/loops/programs/phases.c."""
import gzip
import json
import os
import re

import harness
from simulated import SimTest

ARRAYS = {"early": 300, "late": 430, "both": 90}
# Synthetic names, and how each must be shown.
ODD_NAMES = {b"(1) a": "(1) a", b"(2)": "(2)", b"two\nfn=lines": r"two\x0afn=lines",
             b"f<int>(g[1])": "f<int>(g[1])", b"caf\xe9": r"caf\xe9", b"\x1b[2J": r"\x1b[2J"}


class ExportTest(SimTest):
    def setUp(self):
        super().setUp()
        self.once(lambda: self.sim(harness.workload("phases")))

    def rename(self, name):
        self.query("UPDATE object SET name = CAST(? AS TEXT) WHERE name = 'early'", name)
        self.query("UPDATE location SET function = CAST(?1 AS TEXT), file = CAST(?1 AS TEXT)"
                   " WHERE function = 'read_keys'", name)
        self.query("UPDATE meta SET value = CAST(? AS TEXT) WHERE key = 'command'", name)


class Readers:
    """Tests for both tools. totals() gives the total, and the flat and inclusive counts by name."""

    def test_totals_match_the_report(self):
        for options in (["--level", "L2"], [],
                        ["--level", "L1", "--thread", "the worker", "--time", "50%-"],
                        ["--level", "L1", "--function", "read_keys"]):
            total, flat, _ = self.totals(*options)
            report = self.report("--by", "function", *options)
            self.assertGreater(total, 0)
            self.assertEqual((total, sum(flat.values())), (report["total"],) * 2, options)
            self.assertEqual(flat["read_keys"], report.row("read_keys")["value"])

    def test_data_structures_and_fields_are_callers(self):
        _, flat, inclusive = self.totals("--level", "L1")
        self.assertFalse([name for name in flat if name.startswith("[") and flat[name]])
        bare = {name.rsplit(" (", 1)[0]: value for name, value in inclusive.items()}
        self.assertEqual({name: bare[f"[global] {name}"] for name in ARRAYS}, ARRAYS)
        self.assertEqual((bare["[field] late.key"], bare["[field] late.weight"]), (400, 30))

    def test_likely_hits_are_left_out(self):
        self.query("UPDATE object SET hit_footprint = 64 WHERE name = 'late'")
        self.assertEqual(self.totals("--level", "L1", "--object", "[el]a??*")[0],
                         self.report("--level", "L1", "--object", "[el]a??*")["total"])

    def test_names_stay_text(self):
        original = self.read(harness.PROFILE)
        for name, shown in ODD_NAMES.items():
            with self.subTest(name=name):
                self.write(harness.PROFILE, original)
                self.rename(name)
                total, flat, inclusive = self.totals("--level", "L1", "--object", os.fsdecode(name))
                self.assertEqual((total, flat[shown], flat["write_weights"]), (300, 100, 200))
                self.assertEqual([value for key, value in inclusive.items()
                                  if key.startswith(f"[global] {shown} (phases.c:")], [300])


class Callgrind(Readers, ExportTest):
    def annotate(self, *options):
        self.require_tools("callgrind_annotate")
        result = self.execute(["callgrind_annotate", "--threshold=100", "--show-percs=no",
                               *options, "callgrind.out"])
        self.assertEqual(result.stderr, "")
        return result.stdout

    def totals(self, *options):
        self.cacheblame("report", "-o", "callgrind.out", *options)
        event = re.search(r"^events: (\w+)", (self.folder / "callgrind.out").read_text(), re.M)[1]
        tables = []
        for inclusive in ("no", "yes"):
            text = self.annotate("--auto=no", f"--show={event}", f"--inclusive={inclusive}")
            tables.append({})
            rows = re.findall(r"^ *([\d,]+) +[^:\n]+:(.+?)(?: \[[^]]*\])?$", text, re.M)
            for value, name in rows:
                tables[-1][name] = tables[-1].get(name, 0) + int(value.replace(",", ""))
        return int(re.search(r"([\d,]+) +PROGRAM TOTALS", text)[1].replace(",", "")), *tables

    def test_source_is_annotated(self):
        self.cacheblame("report", "--object", "late", "-o", "callgrind.out")
        text = self.annotate("--show=L1_misses,L2_misses")
        self.assertRegex(text, r"\n *400 +400 +\(void\)lines\[i\]\.key;")
        self.assertRegex(text, r"\n *30 +30 +lines\[10 \* row \+ i\]\.weight = i;")
        self.assertRegex(text, "Only .*late")

    def test_main_has_the_whole_cost(self):
        """KCachegrind opens on the costliest function of that name."""
        options = "--level", "L1", "--function", "read_keys"
        total, flat, inclusive = self.totals(*options)
        self.assertGreater(total, 0)
        self.assertEqual((inclusive["main"], flat.get("main", 0)), (total, 0))


class Pprof(Readers, ExportTest):
    def pprof(self, *options):
        self.require_tools("go")
        result = self.execute(["go", "tool", "pprof", *options, "out.pb.gz"],
                              env={"HOME": str(self.folder), "GOTOOLCHAIN": "local"})
        self.assertEqual(result.stderr, "")
        return result.stdout

    def totals(self, *options):
        self.cacheblame("report", "-o", "out.pb.gz", *options)
        text = self.pprof("-top", "-nodefraction=0", "-nodecount=100000")
        rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+%  (.+)$", text, re.M)
        return (int(re.search(r"of (\d+) total", text)[1]),
                {name: int(flat) for flat, _, name in rows},
                {name: int(inclusive) for _, inclusive, name in rows})

    def test_labels_lines_and_other_metrics(self):
        self.cacheblame("report", "-o", "out.pb.gz")
        chosen = "-sample_index=L1_misses", "-tagfocus=object=^late$"
        self.assertRegex(self.pprof(*chosen, "-tags"), r"400(\.0)? \(.*\): the worker \(\d+\)")
        self.assertRegex(self.pprof(*chosen, "-list", "read_keys"),
                         r"400 +400 +\d+: +\(void\)lines\[i\]\.key;")
        self.assertIn("simulated cache", self.pprof("-comments"))

    def test_estimates_are_named_so(self):
        self.query("UPDATE metric SET exact = 0")
        self.cacheblame("report", "--level", "L1", "-o", "out.pb.gz")
        self.assertIn("Type: est_L1_misses", self.pprof("-top"))


class Output(ExportTest):
    def written(self, name, *options):
        self.assertEqual(self.cacheblame("report", "-o", name, *options).stdout, "")
        return self.read(name)

    def test_name_chooses_the_format(self):
        self.assertEqual(json.loads(self.written("a.JSON")), self.report())
        self.assertEqual(json.loads(self.written("a.csv", "--format", "json")), self.report())
        self.assertEqual(self.written("a").decode(), self.cacheblame("report", "-o", "-").stdout)
        self.assertIn(b"read_keys", gzip.decompress(self.written("a.pprof")))
        self.assertTrue(self.written("callgrind.out.1").startswith(b"# callgrind format\n"))

    def test_profiles_are_not_overwritten(self):
        profile = self.folder / harness.PROFILE
        content = profile.read_bytes()
        (self.folder / "link.json").symlink_to(profile)
        self.write("other.db", content)
        for name in (harness.PROFILE, "link.json", "other.db"):
            self.assert_one_line(self.cacheblame("report", "-o", name, status=2), name, "overwrite")
            self.assertEqual(self.read(name), content)

    def test_failures(self):
        kept = self.written("kept.txt")
        self.cacheblame("report", "-o", "kept.txt", "--object", "nothing", status=2)
        self.assertEqual((self.folder / "kept.txt").read_bytes(), kept)
        for name, cause in (("/dev/full", "No space"), ("no/a", "No such"), (".", "directory")):
            self.assert_one_line(self.cacheblame("report", "-o", name, status=2), name, cause)

    def test_no_binary_on_a_terminal(self):
        outside, inside = os.openpty()
        self.addCleanup(os.close, outside)
        self.addCleanup(os.close, inside)
        result = self.cacheblame("report", "--format", "pprof", stdout=inside, status=2)
        self.assertIn("binary", result.stderr)
        os.set_blocking(outside, False)
        self.assertRaises(BlockingIOError, os.read, outside, 1)
