# SPDX-License-Identifier: MIT
"""The names of heap blocks, across compilers, options and missing information."""
import os
import re
import shutil
from unittest import mock

import harness
from namer import (WITH_DWARF, WITH_SOURCE, WITH_SYMBOLS, NamingTest, marked_names, name_sites,
                   names_by_line, record_stacks, run)


class SiteTest(NamingTest):
    def assert_names(self, stacks, program, level):
        found, wanted = names_by_line(name_sites(stacks)), marked_names(program, level)
        if level > WITH_SOURCE:
            if not harness.IS_X86_64:
                return
            found = {line: found.get(line) for line in wanted}
        self.assertEqual(found, wanted)

    def check(self, compiler, program, *option_sets):
        for flags in option_sets:
            with self.subTest(flags=flags):
                source, executable = self.build(compiler, program, flags)
                stacks = record_stacks(executable)
                self.assert_names(stacks, program, WITH_SOURCE)
                source.unlink()
                self.assert_names(stacks, program, WITH_DWARF)


class Gcc(SiteTest):
    seconds = 12

    def test_c(self):
        self.check("gcc", "sites.c", "-g -O0", "-g -O1", "-g -O2", "-g -O3 -march=native",
                   "-gdwarf-4 -O2 -no-pie -fno-pie", "-g -O2 -gz", "-g -O2 -gsplit-dwarf",
                   "-gdwarf-4 -O2 -gsplit-dwarf", "-g -O2 -flto", "-g -O2 -fPIC -fno-plt",
                   "-g -O2 -gno-column-info", "-g -O2 -ffunction-sections -Wl,--gc-sections",
                   "-g -Os -fcf-protection -fuse-ld=gold")

    def test_cxx(self):
        self.check("g++", "sites.cpp", "-g -O0", "-g -O2", "-gdwarf-4 -O3", "-g -O2 -flto",
                   "-g -O2 -gsplit-dwarf")


class Clang(SiteTest):
    seconds = 8

    def test_c(self):
        self.check("clang", "sites.c", "-g -O0", "-g -O2", "-gdwarf-4 -O3", "-g -O2 -gsplit-dwarf",
                   "-g -O2 -gz -ffunction-sections", "-g -O2 -flto -fuse-ld=lld")

    def test_cxx(self):
        self.check("clang++", "sites.cpp", "-g -O2", "-g -O2 -gsplit-dwarf")

    def test_cxx_unoptimised(self):
        # Here `this` is reloaded from a slot that DWARF does not name, so members need the source.
        _, executable = self.build("clang++", "sites.cpp", "-g -O0")
        self.assert_names(record_stacks(executable), "sites.cpp", WITH_SOURCE)


class Fortran(SiteTest):
    def test_free_form(self):
        self.check("gfortran", "sites.f90", "-g -O0", "-g -O2", "-gdwarf-4 -O3")

    def test_fixed_form(self):
        self.check("gfortran", "variables.f", "-g -O0", "-g -O2")


class Rust(SiteTest):
    def test_vectors(self):
        self.check("rustc", "sites.rs", "-g", "-g -O")


class Owners(SiteTest):
    def names(self, compiler, flags):
        _, executable = self.build(compiler, "twins.c", flags)
        return [site.name for site in name_sites(record_stacks(executable))]

    def test_pools_and_wrappers_in_c(self):
        for compiler, flags in ("gcc", "-g -O0"), ("gcc", "-g -O2"), ("clang", "-g -O2"):
            with self.subTest(compiler=compiler, flags=flags):
                _, executable = self.build(compiler, "owners.c", flags)
                self.assert_names(record_stacks(executable), "owners.c", WITH_SOURCE)

    def test_folded_functions_leave_the_name_to_their_callers(self):
        names = self.names("gcc", "-g -O1 -ffunction-sections -fuse-ld=gold -Wl,--icf=all")
        self.assertEqual(names, ["home", "bakery", "heat", "counts"])

    def test_wrappers_without_variables_in_the_debug_information(self):
        self.assertEqual(self.names("gcc", "-g1 -O1"),
                         ["team->players", "shop->prices", "heat", "counts"])


class Supplements(SiteTest):
    def check_shared(self, compiler, program, *dwz_options):
        """With a twin, dwz moves every entry that has no address into the supplement."""
        self.require_tools("dwz")
        source, executable = self.build(compiler, program, "-g -O2")
        shutil.copy(executable, source.parent / "twin")
        run("dwz", "-m", "shared", *dwz_options, "program", "twin", cwd=source.parent)
        stacks = record_stacks(executable)
        self.assert_names(stacks, program, WITH_SOURCE)
        source.unlink()
        self.assert_names(stacks, program, WITH_DWARF)

    def test_c(self):
        self.check_shared("gcc", "sites.c")
        self.check_shared("gcc", "sites.c", "--dwarf-5")

    def test_cxx(self):
        self.check_shared("g++", "sites.cpp")

    def test_fortran(self):
        self.check_shared("gfortran", "sites.f90")


class LessInformation(SiteTest):
    def test_symbols_without_dwarf(self):
        for flags in ("-O0", "-O2", "-O2 -fPIC"):
            with self.subTest(flags=flags):
                _, executable = self.build("gcc", "sites.c", flags)
                names = [site.name for site in name_sites(record_stacks(executable))]
                for wanted in marked_names("sites.c", WITH_SYMBOLS).values():
                    self.assertIn(wanted[0], names)
                self.assertIn("state+8", names)
                functions = [re.sub(r" \(program\+0x[0-9a-f]+\)$", "()", name) for name in names]
                self.assertEqual(functions.count("locals()"), 7)
                self.assertIn("fill()", functions)

    def test_stripped_code_shows_the_nearest_exported_caller(self):
        _, executable = self.build("gcc", "sites.c", "-O2 -s -Wl,--export-dynamic-symbol=main")
        sites = name_sites(record_stacks(executable))
        for site in sites[:-1]:
            self.assertRegex(site.name, r"^main \(program\+0x[0-9a-f]+\)$")
            self.assertFalse(site.is_variable)
        self.assertEqual(sites[-1].name, "qsort scratch")
        self.assertEqual(sites[2].frame, 1, "the nameless wrapper is skipped")

    def test_stripped_code_without_exports(self):
        _, executable = self.build("gcc", "sites.c", "-O2 -s")
        stacks = record_stacks(executable)
        self.assertEqual(name_sites(stacks)[0].name, f"program+0x{stacks[0][3]}")

    def test_generated_code(self):
        self.assertEqual(name_sites([["site", 1, "", "7f00"]])[0].name, "[generated code]+0x7f00")

    def test_a_users_pattern_skips_a_function(self):
        _, executable = self.build("gcc", "sites.c", "-g -O2")
        stacks = record_stacks(executable)
        changed = [(before.name, after.name, after.frame) for before, after
                   in zip(name_sites(stacks), name_sites(stacks, ["fi?l"])) if before != after]
        self.assertEqual(changed, [("m->data", "m", 1)])

    def test_crlf_tabs_and_a_byte_order_mark(self):
        def edit(text):
            return b"\xef\xbb\xbf" + text.replace(b"    ", b"\t").replace(b"\n", b"\r\n")
        _, executable = self.build("gcc", "sites.c", "-g -O2", edit)
        self.assert_names(record_stacks(executable), "sites.c", WITH_SOURCE)

    def check_stale(self, compiler, edit, seconds):
        source, executable = self.build(compiler, "sites.c", "-g -O2")
        stacks = record_stacks(executable)
        text = source.read_text()
        source.unlink()
        without_source = name_sites(stacks)
        source.write_text(edit(text))
        os.utime(source, (executable.stat().st_mtime + seconds,) * 2)
        self.assertEqual(name_sites(stacks), without_source)

    def test_newer_source_is_ignored(self):
        self.check_stale("gcc", lambda text: text.replace("table", "wrong"), +10)

    def test_older_source_with_other_lines_is_ignored(self):
        self.check_stale("gcc", lambda text: "\n" + text, -10)

    def test_older_source_with_other_variables_is_ignored(self):
        self.check_stale("gcc", lambda text: text.replace("weights", "heights")
                         .replace("samples", "wrongly"), -10)

    def test_source_with_another_checksum_is_ignored(self):
        self.check_stale("clang", lambda text: text.replace("table", "wrong"), -10)

    def test_newer_source_with_the_same_checksum_is_used(self):
        source, executable = self.build("clang", "sites.c", "-g -O2")
        os.utime(source, (executable.stat().st_mtime + 10,) * 2)
        self.assert_names(record_stacks(executable), "sites.c", WITH_SOURCE)

    def separate_debug_file(self, flags):
        _, executable = self.build("gcc", "sites.c", "-g -O2 " + flags)
        debug = executable.with_suffix(".debug")
        run("objcopy", "--only-keep-debug", executable, debug)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", executable)
        return executable, debug

    def test_debug_link(self):
        for flags in ("-Wl,--build-id", "-Wl,--build-id=none"):
            with self.subTest(flags=flags):
                executable, debug = self.separate_debug_file(flags)
                stacks = record_stacks(executable)
                self.assert_names(stacks, "sites.c", WITH_SOURCE)
                shutil.copy(self.separate_debug_file(flags + " -O0")[1], debug)
                self.assertEqual({site.line for site in name_sites(stacks)}, {0})

    def test_debug_file_by_build_id(self):
        executable, debug = self.separate_debug_file("-Wl,--build-id=0xabcdef01")
        (debug.parent / ".build-id/ab").mkdir(parents=True)
        debug.rename(debug.parent / ".build-id/ab/cdef01.debug")
        with mock.patch.dict(os.environ, CACHEBLAME_DEBUG_DIR=str(debug.parent)):
            self.assert_names(record_stacks(executable), "sites.c", WITH_SOURCE)
