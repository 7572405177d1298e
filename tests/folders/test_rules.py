# SPDX-License-Identifier: MIT
"""scripts/check-folders finds each kind of violation in a synthetic tree."""
import harness

CHECK = harness.ROOT / "scripts" / "check-folders"
HEADERS = ("base/map.h", "base/ring.h", "profile/reader.h", "collect/preload/host.h",
           "collect/preload/protocol.h", "base/batch.h", "sim/hierarchy/hierarchy.h",
           "tools/command.h", "collect/state.h")


class Rules(harness.EndToEndTest):
    def setUp(self):
        super().setUp()
        for header in HEADERS:
            self.write(header, "")

    def test_what_is_allowed(self):
        self.write("tools/a.c", '#include "collect/preload/protocol.h"\nputs("a"); exit(1);')
        self.write("tracer/valgrind/tool/a.c", '#include "base/batch.h"\n#include <stdint.h>')
        self.write("profile/a.c", '/* exit(1) */ snprintf(a, 9, "puts(stdout)"); task->exit();')
        self.assertEqual(self.execute([CHECK, self.folder]).stderr, "")

    def test_violations(self):
        cases = [("base/a.c", '#include "profile/reader.h"', "may not use profile/"),
                 ("sim/a.c", '#include "../tools/command.h"', "may not use tools/"),
                 ("search/a.h", "# include <profile/reader.h>", "may not use profile/"),
                 ("collect/preload/a.c", '#include "base/map.h"', "only rings and records"),
                 ("tracer/valgrind/tool/a.c", '#include "sim/hierarchy/hierarchy.h"',
                  "only rings and records"),
                 ("base/ring.h", '#include "base/map.h"', "only rings and records"),
                 ("tools/a.c", '#include "collect/preload/host.h"', "only protocol.h"),
                 ("sim/b.c", '#include "collect/state.h"', "collect/ alone"),
                 ("profile/a.c", 'fprintf(stderr, "no");', "uses stderr"),
                 ("collect/preload/b.c", "abort();", "uses abort"),
                 ("base/b.c", "write(STDERR_FILENO, text, 2);", "uses STDERR_FILENO"),
                 ("collect/launch.c", "exit(1);", "uses exit"),
                 ("tracer/valgrind/tool/b.c", 'VG_(umsg)("no");', "uses umsg")]
        for name, line, _ in cases:
            self.write(name, f"/*\n */\n{line}\n")
        self.write("extra/a.c", "")
        messages = self.execute([CHECK, self.folder], status=1).stderr
        self.assertEqual(len(messages.splitlines()), len(cases) + 1, messages)
        self.assertIn("extra/ has no rule", messages)
        for name, _, reason in cases:
            self.assertRegex(messages, f"(?m)^{name}:3: .*{reason}")

    def test_a_circle_of_calls(self):
        self.write("collect/a.c", "void cb_a(void)\n{\n    cb_b();\n}\n")
        self.write("collect/b.c", "void cb_b(void)\n{\n    /* cb_a(); */\n}\n")
        self.execute([CHECK, self.folder])
        self.write("collect/b.c", "void cb_b(void)\n{\n    cb_a();\n}\n")
        self.assertRegex(self.execute([CHECK, self.folder], status=1).stderr,
                         "circle: collect/[ab].c, collect/[ab].c")
