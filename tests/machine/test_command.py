# SPDX-License-Identifier: MIT
"""machine writes descriptions out, and loses no file."""
import json
import resource

import harness


class Command(harness.EndToEndTest):
    def test_a_preset_goes_to_standard_output_or_a_file(self):
        text = self.cacheblame("machine", "Zen4").stdout
        self.assertEqual(json.loads(text)["cache"], "L1=32K:8:64,L2=1M:8:64,L3=32M:16:64")
        result = self.cacheblame("machine", "zen4", "-o", "mine.json")
        self.assertEqual(result.stdout, "")
        self.assertRegex(result.stderr, r"L3 +32(\.0)? MB")
        self.assertEqual(self.cacheblame("machine", "mine.json").stdout, text)

    def test_a_short_file_is_written_out_in_full(self):
        self.write("what-if.json", '{"base": "skylake", "levels": {"L3": {"overlap": 2.5}}}')
        expected = json.loads(self.cacheblame("machine", "skylake").stdout)
        expected["levels"]["L3"]["overlap"] = 2.5
        expected.update(name="modified skylake", sources=["The preset skylake, with changes."])
        self.assertEqual(json.loads(self.cacheblame("machine", "what-if.json").stdout), expected)

    def test_a_failure_keeps_the_earlier_file(self):
        self.write("host.json", '{"base": "zen3"}')
        self.write("bad.json", '{"base": "zen3", "ghz": -1}')
        before = self.contents()
        for operands, words in [(["bad.json"], '"ghz"'), (["zen9"], "zen5"),
                                (["zen3", "zen4"], "zen4"), (["host.json"], "input")]:
            result = self.cacheblame("machine", "-o", "host.json", *operands, status=2)
            self.assert_one_line(result, words)
        result = self.cacheblame("machine", "-o", "host.json", status=2,
                                 preexec_fn=harness.limit(resource.RLIMIT_DATA, 60 << 20))
        self.assert_one_line(result, "MB of memory")
        self.assertEqual(self.contents(), before)
