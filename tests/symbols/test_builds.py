# SPDX-License-Identifier: MIT
"""Names across compilers, linkers and options, and when files change under the profiler."""
import os
import re
import shutil
import signal

import harness
from harness import EVERY_START
from built import GLOBALS, STRIPPED, WITH_DWARF, BuiltTest


class Toolchains(BuiltTest):
    def check(self, pages):
        for start in EVERY_START:
            with self.subTest(start=start):
                self.assert_pages(report := self.profile(start), pages)
                names = [row["name"] for row in report["rows"] if row["kind"] == "global"
                         and row["name"].startswith(".")]
                self.assertCountEqual(names, set(names), "a section's gaps are one row")

    def test_gcc_dwarf_4_compressed_gold_without_pie(self):
        self.tool("gcc -O2 -gdwarf-4 -gz -fuse-ld=gold -fno-pie -no-pie arrays.c -o program")
        self.check(WITH_DWARF)

    def test_gcc_dwarf_5_split_lld(self):
        self.tool("gcc -O2 -gdwarf-5 -gsplit-dwarf -fuse-ld=lld -fpie -pie arrays.c -o program")
        self.check(WITH_DWARF)

    def test_clang_dwarf_4_split_bfd(self):
        self.tool("clang -O2 -gdwarf-4 -gsplit-dwarf -fpie -c arrays.c")
        self.tool("clang -fuse-ld=bfd -pie arrays.o -o program")
        self.check(WITH_DWARF)

    def test_clang_dwarf_5_lld_without_pie_through_a_debug_link(self):
        self.tool("clang -O2 -gdwarf-5 -fuse-ld=lld -fno-pie -no-pie arrays.c -o program")
        self.split("program", "program.debug", link=True)
        self.check(WITH_DWARF)

    def test_gcc_gold_through_a_build_id(self):
        self.tool("gcc -O2 -g -fuse-ld=gold -Wl,--build-id arrays.c -o program")
        self.split("program", f"debug/{self.by_build_id('program')}")
        for start in EVERY_START:
            with self.subTest(start=start):
                self.assert_types(self.profile(start, {"CACHEBLAME_DEBUG_DIR": "debug"}))

    def test_symbols_alone_and_stripped(self):
        self.tool("gcc -O2 arrays.c -o program")
        self.assert_pages(self.profile(), GLOBALS)
        self.tool("strip program")
        self.check(STRIPPED)

    def test_stripped_blocks_of_one_function_differ_in_the_table(self):
        self.tool("gfortran -O1 -s -Wl,--export-dynamic-symbol=main arrays.f90 -o program")
        self.profile()
        table = self.cacheblame("report").stdout
        names = re.findall(r"^ *\d+  (\w+ \(\+0x\w+\))  ", table, re.M)
        self.assertGreaterEqual(len(names), 2, table)
        self.assertCountEqual(names, set(names))

    def test_fortran(self):
        self.tool("gfortran -O1 -g -fno-inline arrays.f90 -o program")
        self.check({"x (in /mesh/)": 10, "y (in /mesh/)": 20, "fields::pressure": 30,
                    "density": 40, "work": 50})


class Changes(BuiltTest):
    def setUp(self):
        super().setUp()
        self.tool("gcc -g host.c -o host -ldl")
        self.tool("gcc -g -Down=wrong host.c -o rebuilt -ldl")
        for name, count in ("first", 20), ("other", 30):
            self.tool(f"gcc -g -shared -fPIC -DTABLE={name} -DCOUNT={count} plugin.c -o {name}.so")

    @staticmethod
    def tell(process, line):
        process.stdin.write(line + "\n")
        process.stdin.flush()
        return process.stdout.readline()

    def replace(self, name, source):
        """As a linker does it: the old file is unlinked, not overwritten."""
        shutil.copy(self.folder / source, self.folder / "new")
        os.replace(self.folder / "new", self.folder / name)

    def test_library_at_anothers_address_and_program_rebuilt(self):
        for start in EVERY_START:
            with self.subTest(start=start):
                self.replace("program", "host")
                process = self.start(["./program"], start)
                self.assertEqual(process.stdout.readline(), "ready\n")
                self.replace("program", "rebuilt")
                self.assertEqual(self.tell(process, "./first.so"), self.tell(process, "./other.so"))
                self.finish(process)
                report = self.report()
                self.assertEqual(report.rows("wrong"), [])
                self.assert_pages(report, {"first": 20, "other": 30})
                # The program may have ended before the profiler came to open it.
                if not any("program was replaced" in note for note in report["notes"]):
                    self.assert_pages(report, {"own": 10})
                self.replace("program", "first.so")
                self.assertEqual(self.report(), report)

    def test_library_in_the_place_of_one_that_a_constructor_opened(self):
        self.tool("gcc -shared -fPIC early.c -o early.so -ldl")
        self.tool("gcc -g host.c -o program -ldl -Wl,--no-as-needed ./early.so")
        process = self.start(["./program"])
        self.assertEqual(process.stdout.readline(), "ready\n")
        first = self.tell(process, "./first.so")
        self.tell(process, "./early.so")
        self.assertEqual(self.tell(process, "./other.so"), first)
        self.finish(process)
        self.assert_pages(self.report(), {"first": 20, "other": 30})

    def test_files_replaced_before_the_profiler_opens_them(self):
        self.replace("program", "host")
        os.link(self.folder / "first.so", self.folder / "plugin.so")
        process = self.start(["sh", "-c", "echo; read line; exec ./program"])
        process.stdout.readline()
        harness.wait_until((self.folder / harness.PROFILE).exists, "the first save")
        os.kill(process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        self.assertEqual(self.tell(process, ""), "ready\n")
        self.tell(process, "./plugin.so")
        self.replace("program", "rebuilt")
        self.replace("plugin.so", "other.so")
        os.kill(process.pid, signal.SIGCONT)
        harness.wait_until(lambda: self.report().rows(".dynamic of program"), "the next save")
        self.finish(process)
        report = self.report()
        self.assert_pages(report, {"own": 10})
        self.assertEqual(report.rows("other"), [])
        self.assertIn("plugin.so was replaced", report.notes)
