# SPDX-License-Identifier: MIT
"""The C library's ways to allocate, C++'s operators, and allocators other than glibc's."""
import harness
from harness import ROOT, SOURCES, workload


class Calls(harness.PitfallTest):
    def test_aligned_allocators(self):
        self.check_counts(workload("pages", "aligned"))

    def test_failed_and_empty_calls(self):
        self.check_counts(workload("pages", "edge_cases"))

    def test_mremap_keeps_identity(self):
        self.check_counts(workload("pages", "remapped"))

    def test_munmap_of_a_middle(self):
        self.check_counts(workload("pages", "holed"))

    def test_shared_memory_segment(self):
        self.check_counts(workload("pages", "segments"))

    def test_mappings_over_a_reservation_and_copies_moved_into_place(self):
        self.check_counts(workload("pages", "overlaid"))

    def test_mapping_without_a_telling_name_has_that_of_its_file(self):
        self.check_counts(workload("pages", "mapped_file"))

    def test_block_freed_by_another_thread_and_reused(self):
        self.check_counts(workload("pages", "handover"))


class Operators(harness.PitfallTest):
    def test_every_form_of_new_and_delete(self):
        self.check_counts(workload("operators", "forms"))

    def test_bad_alloc_passes_through(self):
        self.check_counts(workload("operators", "exhaustion"))

    def test_malloc_in_the_executable(self):
        report = self.check_counts(workload("own_malloc"), notes="own_malloc used a malloc")
        self.assertEqual(report["rows"][0]["kind"], "mmap")
        self.assertGreaterEqual(report["rows"][0]["value"], 500)


class OtherAllocator:
    """With these allocators, a block may lack the fault for its header, or have a few more."""

    def check_near(self, command, **others):
        def check(start):
            output, report = self.profile_unharmed(command, start, **others)
            self.assertEqual(report["notes"], [])
            expected = harness.expectations(output)
            self.assertTrue(expected)
            for name, faults in expected.items():
                self.assertIn(report.row(name)["value"], self.allowed(name, faults), name)
        with self.subTest(command[1]):
            self.each_start(check)

    def test_preloaded(self):
        env = {"LD_PRELOAD": self.require_library(self.library)}
        self.check_near(workload("operators", "forms"), env=env)
        self.check_near(workload("processes", "fork_storm"), env=env)

    def test_linked(self):
        self.require_library(self.library)
        self.check_near(workload(f"pages_with_{self.library}", "basic"))

    @staticmethod
    def allowed(name, faults):
        # calloc may or may not clear the pages, which the workload then drops and touches again.
        return range(faults - 1, faults + 4 + (203 if name == "zeroed" else 0))


class AddressSanitizer(harness.SamplingTest):
    """Not under `sim`: Valgrind has no room for the shadow memory."""

    def test_program_runs_and_has_named_blocks(self):
        self.require_tools("gcc")
        compiler = self.execute(["gcc", "-fsanitize=address", "-O2", "-g", "-D_GNU_SOURCE", "-I",
                                 ROOT, SOURCES / "sites.c", "-o", "sites"],
                                status=None)
        if compiler.returncode or self.execute(["./sites", "lifetimes"], status=None).returncode:
            self.skipTest("AddressSanitizer is not installed, or does not work here")

        def check(start):
            _, report = self.profile_unharmed(["./sites", "lifetimes"], start)
            self.assertGreaterEqual(report.row("scratch")["value"], 500)
        self.each_start(check)


class Jemalloc(OtherAllocator, harness.PitfallTest):
    library = "libjemalloc.so.2"


class Tcmalloc(OtherAllocator, harness.PitfallTest):
    library = "libtcmalloc_minimal.so.4"


class Mimalloc(OtherAllocator, harness.PitfallTest):
    library = "libmimalloc.so"
