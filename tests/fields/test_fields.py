# SPDX-License-Identifier: MIT
"""Types and fields, from the programs in programs/ as each compiler builds them.

Each program writes one field in each of 40 elements. In C and Fortran that field has a page to
itself, and in C++ a cache line, so 40 faults or simulated misses are the exact answer.
"""
import pathlib
import random
import re
import shutil
import unittest

import harness
from harness import FAULTS, IS_X86_64, unwrapped

PROGRAMS = pathlib.Path(__file__).resolve().parent / "programs"
COUNT = 40
RECORDS = ("records.c", "elsewhere.c")
BUILDS = ("-O0 -gdwarf-4", "-O2 -gdwarf-5", "-O1 -gdwarf-2")


class FieldTest(harness.EndToEndTest):
    def build(self, compiler, sources, flags="-O2 -g"):
        self.require_tools(compiler)
        for source in sources:
            shutil.copy2(PROGRAMS / source, self.folder)
        self.execute([compiler, *flags.split(), *sources, "-o", "program"])

    def count_faults(self, *options):
        self.require_perf_events()
        if harness.PAGE != 4096:
            self.skipTest("the fields are laid out for pages of 4 KB")
        self.record(["./program"], (*FAULTS, *options))
        return self.report("--by", "field")

    def count_misses(self, *options, cache="L1=1K:2:64"):
        self.require_tracer()
        self.cacheblame("sim", "-q", "--cache", cache, *options, "--", "./program")
        return self.report("--by", "field")

    def assert_hot(self, report, expected):
        """Each name has this type, and COUNT in this field."""
        found = {name: [(row["type"], row["field"], row["value"])
                        for row in report.rows(name, field=field)]
                 for name, (_, field) in expected.items()}
        self.assertEqual(found, {name: [(*wanted, COUNT)] for name, wanted in expected.items()})

    def assert_types(self, report, expected):
        self.assertEqual({name: {row["type"] for row in report.rows(name)} for name in expected},
                         {name: {wanted} for name, wanted in expected.items()})

    def layout(self, report, name):
        [entry] = [entry for entry in report["types"] if entry["object"] == name]
        return [(field["offset"], field["size"], field["name"]) for field in entry["fields"]]


class CGcc(FieldTest):
    compiler = "gcc"
    ARRAYS = ("plain", "wrapped", "aligned", "mapped", "grown", "given", "global_pointer",
              "defined_elsewhere", "global_grid", "table->rows[1][0]", "table->stated")

    def check(self, report):
        self.assert_hot(report, {**{name: ("struct record", "hot.mark") for name in self.ARRAYS},
                                 "nested": ("outer_t", "inner.hot.mark"),
                                 "link (struct node)": ("struct node", "hot.mark")})
        self.assert_types(report, {"scalars": "double", "too_odd": None, "behind_header": None,
                                   "shifted": None, "varying": None})
        if IS_X86_64:
            self.assert_hot(report, {"guarded": ("struct record", "hot.mark")})
        self.assertEqual(report.row("varying")["field"], None)
        self.assertEqual(self.layout(report, "mixed"), [
            (0, 1, "tag"), (1, 7, None), (8, 8, "weight"), (16, 2, "low|high"), (18, 2, None),
            (20, 4, "whole|real"), (24, 8, "either"), (32, 4, "position.x"), (36, 4, "position.y"),
            (40, 8, "compare"), (48, 12, "grid"), (60, 4, None)])
        for name, end in (("message", "samples"), ("old (struct old_message)", "text"),
                          ("with_payload", "(rest of block)")):
            self.assertEqual(self.layout(report, name)[-1][2], end)
            self.assertEqual(report.rows(name)[0]["field"], end)
            self.assertGreaterEqual(report.rows(name)[0]["value"], COUNT - 1)

    def test_faults(self):
        for flags in BUILDS:
            with self.subTest(flags=flags):
                self.build(self.compiler, RECORDS, flags)
                self.check(self.count_faults())

    def test_simulated(self):
        self.build(self.compiler, RECORDS, "-O2 -g -gsplit-dwarf")
        self.check(self.count_misses())

    @unittest.skipUnless(IS_X86_64, "machine code is read on x86-64 alone")
    def test_without_the_source(self):
        self.build(self.compiler, RECORDS)
        (self.folder / "records.c").unlink()
        self.assert_hot(self.count_faults(), {"plain": ("struct record", "hot.mark"),
                                              "wrapped": ("struct record", "hot.mark"),
                                              "global_pointer": ("struct record", "hot.mark"),
                                              "link": ("struct node", "hot.mark")})


class CClang(CGcc):
    compiler = "clang"


class CxxGcc(FieldTest):
    seconds = 8
    compiler = "g++"

    def check(self, report):
        arrays = "plain", "owned", "made", "buffer", "bodies", "spare", "global_array"
        self.assert_hot(report, {**{name: ("Body", "hot") for name in arrays},
                                 "with_cookie": ("Owner", "hot"),
                                 "shapes[i]": ("Circle", "body.hot"),
                                 "chain": ("_List_node<physics::Body>", "value.hot"),
                                 "tree": ("_Rb_tree_node<...>", "value.second.hot"),
                                 "hashed": ("_Hash_node<...>", "value.second.hot"),
                                 "shared[i]": ("_Sp_counted_ptr_inplace<...>", "value.hot")})
        self.assertEqual(self.layout(report, "shapes[i]")[:5], [
            (0, 8, "(vtable pointer)"), (8, 8, "colour"), (16, 8, "body.id"),
            (24, 8, "body.position.x"), (32, 8, "body.position.y")])
        self.assertEqual(self.layout(report, "named"), [
            (0, 32, "name"), (32, 24, "numbers"), (56, 4, "range.first"), (60, 4, "range.second"),
            (64, 8, "hot")])

    def test_simulated(self):
        for flags in BUILDS:
            with self.subTest(flags=flags):
                self.build(self.compiler, ["classes.cpp"], f"-std=c++17 {flags}")
                self.check(self.count_misses())


class CxxClang(CxxGcc):
    compiler = "clang++"


class Fortran(FieldTest):
    def test_faults(self):
        for flags in BUILDS:
            with self.subTest(flags=flags):
                self.build("gfortran", ["derived.f90"], flags)
                report = self.count_faults()
                arrays = "local", "in_module", "Grid%Cells", "shapes::fixed"
                self.assert_hot(report, {**{name: ("cell", "hot%mark") for name in arrays},
                                         "fresh": ("link", "hot%mark")})
                self.assert_types(report, {"grid%weights": "real(kind=8)"})
                self.assertEqual(self.layout(report, "local")[:4], [
                    (0, 4, "id"), (4, 6, "label"), (10, 6, None), (16, 4096, "hot%before")])


class Rust(FieldTest):
    def test_elements(self):
        self.build("rustc", ["collections.rs"], "-O -g")
        report = self.count_misses()
        for name, wanted in {"plain": "Body$", "*boxes[] (Body)": "Body$",
                             "*counted[]": r"Rc(Box|Inner)<", "sorted": "LeafNode<",
                             "sorted inner nodes": "InternalNode<",
                             "hashed": r"bucket of \(u32, "}.items():
            self.assertRegex(report.rows(name)[0]["type"], "^" + wanted)

    def test_own_allocator(self):
        self.build("rustc", ["collections.rs"], "-O -g --cfg own")
        report = self.count_misses()
        self.assertEqual(report.row("heap of the program's own allocator")["type"], None)
        self.assertIn("cacheblame.h", " ".join(report["notes"]))


class Overrides(FieldTest):
    def test_ways_to_write_a_type(self):
        self.build("gcc", RECORDS)
        site = harness.site_of(PROGRAMS / "records.c", "table->opaque = malloc(")
        for given in ("table->opaque=struct record", f"{site}=record", "table*=record[]",
                      "table->opaque = const struct record *"):
            with self.subTest(given=given):
                report = self.count_faults("--type", given)
                self.assert_hot(report, {"table->opaque": ("struct record", "hot.mark")})
                self.assertEqual(report["notes"], [])

    def test_a_given_type_beats_the_declaration(self):
        self.build("g++", ["classes.cpp"])
        report = self.count_misses("--type", "plain=physics::Vector", "--type",
                                   "global_array=Identity", "--type", "with_cookie=Body*")
        self.assert_types(report, {"plain": "Vector", "global_array": "Identity"})
        self.assert_hot(report, {"with_cookie": ("Body", "hot")})

    def test_notes(self):
        self.build("gcc", RECORDS)
        report = self.count_faults("--type", "absent=record", "--type", "plain=absent", "--type",
                                   "too_odd=record")
        self.assertEqual(len(report["notes"]), 3)
        for note, words in zip(report["notes"], ("that name or site", "no such type",
                                                 "no whole number")):
            self.assertIn(words, note)
        self.assert_types(report, {"plain": "struct record", "too_odd": "struct record"})

    def test_bad_usage(self):
        for given in "record", "=record", "plain=":
            self.assert_one_line(self.cacheblame("record", "--type", given, "true", status=125),
                                 "SITE=TYPE")
        self.assert_one_line(self.cacheblame("import", "--type", "x", status=2), "SITE=TYPE")
        self.assert_one_line(self.cacheblame("report", "--type", "a=b", status=2), "record, sim")


class Layouts(FieldTest):
    seconds = 8

    def text(self, *options):
        return self.cacheblame("report", *options).stdout

    def test_text(self):
        self.build("gcc", RECORDS)
        report = self.count_misses(cache="L1=1K:2:32")
        self.assertEqual({entry["line_size"] for entry in report["types"]}, {32})
        text = self.text("--by", "field", "--object", "mixed")
        self.assertIn("mixed: struct mixed[2560], 64 B each; 100.0%", text)
        self.assertRegex(text, r"\n +0 +1 +tag +char +\d+ +100\.0%.*\n +1 +7 +\(hole\)\n")
        self.assertRegex(text, r"either +union \{\.\.\.\}\n +.. line 2 ..\n +32 +4 +position\.x")
        self.assertRegex(text, r"grid +short int\[2\]\[3\]\n +60 +4 +\(padding\)\n")
        self.assertRegex(text, "2 lines of 32 B.* 13 B of holes")
        self.assertIn("struct mixed[2560], 64 B each", self.text("--object", "mixed"))
        self.assertIn("struct message, 8 B and an open end", self.text("--object", "message"))

    def test_lines_of_a_kilobyte(self):
        self.build("gcc", RECORDS)
        self.count_misses(cache="L1=64K:4:1K,L2=1M:4:2K,TLB=16:4:4K")
        for level, size in ("L1", 1024), ("L2", 2048), ("TLB", 1024):
            types = self.report("--by", "field", "--level", level)["types"]
            self.assertEqual(types[0]["line_size"], size)

    @unittest.skipUnless(IS_X86_64, "the program is in x86-64 assembly")
    def test_an_access_counts_for_every_field_that_it_covers(self):
        has_fma = " fma " in pathlib.Path("/proc/cpuinfo").read_text()
        self.build("gcc", ["wide.c"], "-O1 -g")
        self.require_tracer()
        self.cacheblame("sim", "-q", "--cache", "L1=1K:2:64", "./program", *["fma"][:has_fma])
        types = {entry["object"]: entry for entry in self.report("--by", "field")["types"]}
        expected = {"bodies": [1, 1, 1, 1, 0, 0], "lone": [0, 1, 1, 1, 1, 0],
                    "values": [1, 1, 1, 0], "points": [1, 1, 1], "fused": [1, 1, 0, 0, 0, 0]}
        for name, used in list(expected.items())[:4 + has_fma]:
            for field, weight in zip(types[name]["fields"], used):
                self.assertAlmostEqual(field["access_share"], weight / sum(used), delta=0.02,
                                       msg=types[name])

    def test_boundaries_follow_the_block(self):
        """glibc starts a block that it maps 16 bytes into a page."""
        self.build("gcc", RECORDS)
        self.count_misses()
        text = self.text("--by", "field", "--object", "unaligned")
        self.assertRegex(text, r"compare .*\n +.. line 2 ..\n +48 +12 +grid")
        self.assertRegex(text, "2 lines of 64 B.* 16 B")

    def test_many_fields(self):
        members = "".join(f"char f{number}[16];" for number in range(300))
        (self.folder / "wide.c").write_text(
            f"struct wide {{ {members} }};\n"
            "volatile struct wide flat[100];\n"
            "volatile struct { struct wide left, right; } nested[100];\n"
            "int main(void) { for (int i = 0; i < 100; i++)\n"
            "    flat[i].f100[0] = nested[i].right.f0[0] = 1; }\n")
        self.execute(["gcc", "-O2", "-g", "wide.c", "-o", "program"])
        report = self.count_misses()
        self.assertEqual(self.layout(report, "flat")[254:],
                         [(4064, 16, "f254"), (4080, 720, "(45 more fields)")])
        self.assertEqual(self.layout(report, "nested"), [(0, 4800, "left"), (4800, 4800, "right")])
        self.assertEqual(report.row("flat", field="f100")["value"], 100)
        self.assertIn("(100 fields without counts)", self.text("--by", "field", "--object", "flat"))

    def test_damaged_debug_information(self):
        """Whatever layouts are left still cover each byte once."""
        self.require_tools("readelf")
        self.build("gcc", RECORDS)
        program = self.folder / "program"
        sections = self.execute(["readelf", "-SW", program]).stdout
        start, size = (int(number, 16) for number in
                       re.search(r"\.debug_info +\w+ +\w+ (\w+) (\w+)", sections).groups())
        original, chance, checked = program.read_bytes(), random.Random(1), 0
        for _ in range(20):
            damaged = bytearray(original)
            for _ in range(4):
                damaged[start + chance.randrange(size // 4)] = chance.randrange(256)
            program.write_bytes(damaged)
            for entry in self.count_faults()["types"]:
                ends = [field["offset"] + field["size"] for field in entry["fields"]]
                self.assertEqual([field["offset"] for field in entry["fields"]], [0, *ends[:-1]])
                self.assertGreaterEqual(ends[-1], entry["size"])
                checked += 1
        self.assertTrue(checked)

    def test_hint(self):
        self.build("gcc", RECORDS, "-O2")
        self.assertEqual(self.count_faults()["types"], [])
        self.assertIn("come from debug information", unwrapped(self.text("--by", "field")))
