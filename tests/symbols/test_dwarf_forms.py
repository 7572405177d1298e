# SPDX-License-Identifier: MIT
"""Type units and packages of split DWARF, and the notes on debug information that lacks a part."""
import os
import random
import re
import shutil
import struct

import harness
from built import PROGRAMS

TYPE_UNITS = "-fdebug-types-section"
SPLIT = "-gsplit-dwarf"


class FormTest(harness.TracerTest):
    def build(self, compiler, flags):
        self.require_tools(compiler)
        shutil.copy2(PROGRAMS / "shelves.cpp", self.folder)
        for unit in "FIRST", "SECOND":
            self.execute([compiler, "-O1", *flags.split(), f"-D{unit}", "-c", "shelves.cpp",
                          "-o", f"{unit}.o"])
        self.execute(["gcc", "FIRST.o", "SECOND.o", "-o", "program", "-Wl,--as-needed", "-lstdc++"])

    def remove_split_files(self):
        for path in self.folder.glob("*.dwo"):
            path.unlink()

    def pack(self, tool):
        self.require_tools(tool)
        self.execute([tool, "FIRST.dwo", "SECOND.dwo", "-o", "program.dwp"])
        self.remove_split_files()

    def fields(self, *options):
        self.record(["./program"], (*harness.ONE_LINE, "--within", "main", *options), harness.SIM)
        return self.report("--by", "field")

    def check_types(self):
        report = self.fields("--type", "prices=depot::Item<double>")
        for name, element in ("items", "long"), ("spares", "double"), ("returns", "long"):
            [row] = [row for row in report.rows(field="count") if row["name"].endswith(name)]
            self.assertRegex(row["type"], f"Item<{element}( int)?>")
            self.assertEqual(row["value"], 500)
        # The type was found by its name, and does not fit.
        self.assertRegex(report.notes, r"^--type \S+ may be wrong[^.]+\.$")


class TypeUnits(FormTest):
    def test_gcc_and_clang(self):
        for compiler in "g++", "clang++":
            for flags in "-gdwarf-4", "-gdwarf-5", f"-gdwarf-5 {SPLIT}":
                with self.subTest(compiler=compiler, flags=flags):
                    self.build(compiler, f"{flags} {TYPE_UNITS}")
                    self.check_types()


class Packages(FormTest):
    def test_dwarf_4(self):
        self.build("g++", f"-gdwarf-4 {SPLIT} {TYPE_UNITS}")
        self.pack("dwp")
        self.check_types()

    def test_dwarf_5(self):
        self.build("clang++", f"-gdwarf-5 {SPLIT} {TYPE_UNITS}")
        self.pack("llvm-dwp")
        self.check_types()

    def test_damaged_package(self):
        self.build("g++", f"-gdwarf-4 {SPLIT} {TYPE_UNITS}")
        self.pack("dwp")
        original = self.read("program.dwp")
        sections = self.execute(["readelf", "-SW", "program.dwp"]).stdout
        indexes = re.findall(r"\.debug_[ct]u_index +\w+ +\w+ (\w+) (\w+)", sections)
        self.assertEqual(len(indexes), 2)
        chance = random.Random(1)
        for _ in range(int(os.getenv("DAMAGE_ROUNDS", "4"))):
            damaged = bytearray(original)
            for start, size in indexes * 4:
                damaged[int(start, 16) + chance.randrange(int(size, 16))] = chance.randrange(256)
            self.write("program.dwp", bytes(damaged))
            report = self.fields()
            self.assertEqual(sum(row["value"] for row in report.rows("depot::spares")), 500)

    def test_index_with_too_many_columns(self):
        self.build("g++", f"-gdwarf-4 {SPLIT}")
        self.pack("dwp")
        package = bytearray(self.read("program.dwp"))
        sections = self.execute(["readelf", "-SW", "program.dwp"]).stdout
        number, start = re.search(r"(\d+)\] \.debug_cu_index +\w+ +\w+ (\w+)", sections).groups()
        start = int(start, 16)
        version, columns, rows, slots = struct.unpack_from("4I", package, start)
        table = start + 16 + 12 * slots
        index = struct.pack("4I", version, 17, rows, slots) + package[start + 16:table]
        for line in range(2 * rows + 1):
            index += package[table + 4 * columns * line:][:4 * columns].ljust(4 * 17, b"\0")
        # The section's header is pointed at the wider index, which follows the rest of the file.
        header = struct.unpack_from("Q", package, 0x28)[0] + 64 * int(number)
        struct.pack_into("2Q", package, header + 24, len(package), len(index))
        self.write("program.dwp", bytes(package + index))
        self.assertRegex(self.fields().notes, r"(FIRST|SECOND)\.dwo is missing")

    def test_package_of_another_build(self):
        self.build("g++", f"-gdwarf-4 {SPLIT} -Dspares=others -Dprices=costs")
        self.pack("dwp")
        self.build("g++", f"-gdwarf-4 {SPLIT}")
        self.remove_split_files()
        report = self.fields()
        self.assertEqual(report["types"], [])
        self.assertRegex(report.notes, r"(FIRST|SECOND)\.dwo is missing.* program\.dwp")


class Gaps(FormTest):
    def test_lines_only(self):
        for compiler in "g++", "clang++":
            with self.subTest(compiler=compiler):
                self.build(compiler, "-g1")
                self.assertRegex(self.fields().notes, "shelves.cpp has lines but no types.* -g2")
                text = self.cacheblame("report", "--by", "field").stdout
                self.assertNotRegex(harness.unwrapped(text), r"with(out)? -g\b")

    def test_no_note_after_link_time_optimisation(self):
        self.build("g++", "-g -flto")
        self.assertEqual(self.fields().notes, "")

    def test_note_survives_a_trace(self):
        self.build("g++", f"-g {SPLIT}")
        self.remove_split_files()
        self.cacheblame("trace", "record", "-q", "-o", "run.trace", "--within", "main", "--",
                        "./program")
        self.cacheblame("sim", "-q", *harness.ONE_LINE, "--trace", "run.trace")
        self.assertIn(".dwo is missing", self.report().notes)
