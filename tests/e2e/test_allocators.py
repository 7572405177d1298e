# SPDX-License-Identifier: MIT
"""C++'s operators, and allocators other than glibc's."""
import harness
from harness import SOURCES, workload


class Operators(harness.SamplingTest):
    def test_every_form_of_new_and_delete(self):
        self.check_counts(workload("operators", "forms"))

    def test_bad_alloc_passes_through(self):
        self.check_counts(workload("operators", "exhaustion"))

    def test_malloc_in_the_executable(self):
        report = self.check_counts(workload("own_malloc"))
        self.assertEqual(report["rows"][0]["kind"], "mmap")
        self.assertGreaterEqual(report["rows"][0]["value"], 500)
        self.assertRegex(" ".join(report["notes"]), "own_malloc used a malloc")


class Preloaded(harness.SamplingTest):
    """With these allocators, a block may lack the fault for its header, or have a few more."""

    def check_allocator(self, library):
        env = {"LD_PRELOAD": self.require_library(library)}
        for command in workload("operators", "forms"), workload("pages", "basic"), \
                workload("processes", "fork_storm"):
            for start in harness.STARTS:
                with self.subTest(command[1], start=start):
                    output, report = self.profile_unharmed(command, start, env=env)
                    self.assertEqual(report["notes"], [])
                    expected = harness.expectations(output)
                    self.assertTrue(expected)
                    for name, faults in expected.items():
                        self.assertIn(report.row(name)["value"], self.allowed(name, faults), name)

    @staticmethod
    def allowed(name, faults):
        # calloc may or may not clear the pages, which the workload then drops and touches again.
        return range(faults - 1, faults + 4 + (203 if name == "zeroed" else 0))


class AddressSanitizer(harness.SamplingTest):
    def test_program_runs_and_has_named_blocks(self):
        self.require_tools("gcc")
        compiler = self.execute(["gcc", "-fsanitize=address", "-O2", "-g", "-D_GNU_SOURCE", "-I",
                                 SOURCES.parent.parent, SOURCES / "sites.c", "-o", "sites"],
                                status=None)
        if compiler.returncode or self.execute(["./sites", "lifetimes"], status=None).returncode:
            self.skipTest("AddressSanitizer is not installed, or does not work here")

        def check(start):
            _, report = self.profile_unharmed(["./sites", "lifetimes"], start)
            self.assertGreaterEqual(report.row("scratch")["value"], 500)
        self.each_start(check)


class Jemalloc(Preloaded):
    def test_preloaded(self):
        self.check_allocator("libjemalloc.so.2")


class Tcmalloc(Preloaded):
    def test_preloaded(self):
        self.check_allocator("libtcmalloc_minimal.so.4")


class Mimalloc(Preloaded):
    def test_preloaded(self):
        self.check_allocator("libmimalloc.so.2")


if __name__ == "__main__":
    harness.main()
