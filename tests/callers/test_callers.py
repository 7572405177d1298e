# SPDX-License-Identifier: MIT
"""Accesses in libraries count for their callers, and `report --tree` sums them upwards."""
import pathlib

import harness
from harness import PROFILE, workload

HERE = pathlib.Path(__file__).resolve().parent
CACHE = ("--cache", "L1=16K:8:64")
LINES = (1 << 19) // 64


def site(text, source="calls.c"):
    return harness.site_of(HERE / source, text)


QUARTER, REST = site("a quarter"), site("the rest")


def by_path(report):
    """Maps the names of the routines down to each routine or library routine to its node."""
    paths, found = [], {}
    for node in report["tree"]["nodes"]:
        above = () if node["parent"] is None else paths[node["parent"]]
        paths.append(above if node["kind"] == "loop" else (*above, node["name"]))
        if node["kind"] != "loop":
            found.setdefault(paths[-1], node)
    return found


def copies(report):
    """The value of each line that reads `source` through memcpy."""
    return {line["site"]: line["value"] for line in report.row("source")["lines"]
            if line.get("callee") == "memcpy"}


class CallerTest(harness.TracerTest):
    def simulate(self, *options, program="callers"):
        self.cacheblame("sim", "-q", *CACHE, *options, "--", *workload(program))

    def check_copies(self, *arguments):
        self.assertEqual(copies(self.report("--object", "source", *arguments)),
                         {QUARTER: LINES // 4, REST: LINES * 3 // 4})

    def tree(self, *arguments):
        """Returns the nodes by their paths, if the sums hold."""
        report = self.report("--tree", *arguments)
        nodes = report["tree"]["nodes"]
        sums = [node["own"]["value"] for node in nodes]
        for node in nodes:
            if node["parent"] is not None:
                sums[node["parent"]] += node["inclusive"]["value"]
        self.assertEqual(sums, [node["inclusive"]["value"] for node in nodes])
        self.assertEqual(sum(node["own"]["value"] for node in nodes), report["total"])
        return by_path(report)


class Simulated(CallerTest):
    seconds = 3

    def setUp(self):
        super().setUp()
        self.once(lambda: self.simulate())

    def test_each_view_has_the_calling_line_and_the_routine(self):
        self.check_copies()
        only = ("--object", "source")
        for view, name in ("function", "copy_rows"), ("line", REST):
            row = self.report("--by", view, *only)["rows"][0]
            self.assertEqual((row["name"], row["callees"]),
                             (name, [{"name": "memcpy", "value": row["value"], "share": 1}]))
        loops = self.report("--by", "loop", *only)["rows"]
        self.assertEqual([(row["function"], row["depth"], row["value"]) for row in loops],
                         [("copy_rows", 1, LINES * 3 // 4), ("copy_rows", 1, LINES // 4)])
        self.assertEqual(self.report("--function", "memcpy", *only)["total"], LINES)
        self.assertIn("100% memcpy", self.cacheblame("report", "--by", "line", *only).stdout)
        for form in "text", "html":
            self.assertRegex(self.cacheblame("report", "--format", form, *only).stdout,
                             r"copy_rows (>|\\u003[eE]) memcpy")

    def test_the_caller_outlasts_callbacks(self):
        lines = self.report("--object", "keys").row("keys")["lines"]
        self.assertEqual({(line["function"], line.get("callee")) for line in lines},
                         {("sort_keys", None), ("sort_keys", "qsort"), ("compare", None)})
        self.assertIn(("main", "sort_keys", "compare"), self.tree("--object", "keys"))

    def test_the_tree_divides_a_routine_among_its_callers(self):
        tree = self.tree("--object", "table")
        # The recursion is one node, and longjmp leaves none of it above `heavy`.
        light = tree["main", "one_round", "descend", "light", "sweep"]["inclusive"]
        heavy = tree["main", "one_round", "heavy", "sweep"]["inclusive"]
        self.assertEqual(light["value"] + heavy["value"], LINES)
        self.assertAlmostEqual(light["share"], 0.25, delta=0.04)
        self.assertEqual(light["estimated"], light["value"])
        text = self.cacheblame("report", "--tree", "--object", "table").stdout
        self.assertRegex(text, rf"~100.0% .* loop at {site('/* rounds */')}")
        self.assertEqual(len(self.report("--tree", "-n", 3)["tree"]["nodes"]), 3)

    def test_a_merge_adds_up_callers_and_stacks(self):
        self.write("other.db", self.read(PROFILE))
        both = ("--object", "source", PROFILE, "other.db")
        self.assertEqual(copies(self.report(*both)), {QUARTER: LINES // 2, REST: LINES * 3 // 2})
        self.assertEqual(self.tree(*both)["main", "one_round", "copy_rows"]["inclusive"]["value"],
                         2 * LINES)

    def test_a_profile_without_stacks_has_a_flat_tree(self):
        old = HERE.parent / "formats/1/static.db"
        self.assertEqual({len(path) for path in self.tree(old)}, {1})
        self.assertFalse(self.report("--tree", old)["tree"]["has_stacks"])

    def test_refusals(self):
        for options in ("--format", "csv"), ("--by", "line"), ("--streams",):
            self.assert_one_line(self.cacheblame("report", "--tree", *options, status=2), "tree")
        self.edit("UPDATE call SET parent = id WHERE id = 2")
        self.assert_one_line(self.cacheblame("report", "--tree", status=2), "damaged", "parent")


class OtherWays(CallerTest):
    seconds = 4

    def test_detail_streams_and_block_marks(self):
        self.simulate("--detail", "--streams", "--within", "copy_rows")
        self.check_copies()
        row = self.report("--by", "line", "--object", "source").row(QUARTER)
        self.assertEqual(row["levels"]["L1"]["compulsory"], LINES // 4)
        self.assertEqual(row["streams"]["accesses"], row["levels"]["L1"]["hits"] + LINES // 4)

    def test_valgrind(self):
        self.require_valgrind()
        self.simulate("--tracer", "valgrind", "--within", "copy_rows")
        self.check_copies()

    def test_a_replay(self):
        self.cacheblame("trace", "record", "-q", "-o", "run.trace", "--", *workload("callers"))
        self.cacheblame("sim", "-q", *CACHE, "--trace", "run.trace")
        self.check_copies()
        self.assertIn(("main", "one_round", "heavy", "sweep"), self.tree())

    def test_the_standard_library_of_cpp(self):
        self.simulate("--within", "main", program="callers_containers")
        report = self.report("--by", "line")
        for text, callee in ("// sorts", "std::__introsort_loop"), ("// steps", "_Rb_tree_incr"):
            [row] = [row for row in report.rows(site(text, "containers.cpp")) if "callees" in row]
            self.assertIn(callee, row["callees"][0]["name"])


class Sampled(CallerTest, harness.SamplingTest):
    seconds = 2

    def test_faults_bring_their_callers(self):
        self.record(workload("callers"))
        lines = self.report("--by", "line", "--object", "target")
        self.assertAlmostEqual(lines.row(REST)["share"], 0.75, delta=0.02)
        tree = self.tree("--object", "table")
        self.assertEqual(tree["(callers not seen)", "heavy", "sweep"]["inclusive"]["estimated"], 0)


class Timed(CallerTest, harness.SamplingTest):
    alone = True

    def test_the_timer_and_bursts(self):
        self.record(workload("callers", 8000), ("--source", "bursts", "--burst-interval", "2ms"))
        for level, estimated in ((), False), (("--level", "L1"), True):
            report = self.report("--by", "line", "--function", "memcpy", *level)
            self.assertEqual(report["callers_estimated"], estimated)
            self.assertGreater(report.row(REST)["share"], 0 if estimated else 0.5)
        tree = self.tree()
        self.assertEqual(tree["main", "one_round", "copy_rows", "memcpy"]["own"]["estimated"], 0)
        # What is beyond the large frame is either read late or missing.
        for path, node in tree.items():
            if path[-2:] == ("heavy", "sweep") and path[0] == "main":
                self.assertEqual(node["inclusive"]["estimated"], node["inclusive"]["value"])
