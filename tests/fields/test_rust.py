# SPDX-License-Identifier: MIT
"""The fields of Rust's structs, tuples and enums, and how its types are spelled."""
import os
import pathlib

import harness

PROGRAMS = pathlib.Path(__file__).resolve().parent / "programs"


class Layouts(harness.TracerTest):
    def test_structs_and_enums(self):
        self.require_tools("rustc")
        self.execute(["rustc", "-g", PROGRAMS / "enums.rs"], env=os.environ)
        self.record(["./enums"], start=harness.SIM)
        report = self.report("--by", "field")
        types = {entry["object"]: [(field["name"], field["type"]) for field in entry["fields"]]
                 for entry in report["types"]}
        self.assertEqual(types["accounts"], [
            ("id", "u64"), ("parent", "Option<Box<Account>>"), ("owner", "String"),
            ("history", "Vec<(u32, Point)>"), ("label", "&str"), ("at.0", "f32"), ("at.1", "f32"),
            ("code", "[u8; 8]"), ("limits", "Option<Box<HashMap<u32, String>>>")])
        self.assertEqual(report.row("accounts", field="parent")["value"], 64)
        self.assertEqual(types["shapes"],
                         [("(tag)", "u32"), ("Circle|Line.width", "f32|f32"),
                          ("Line.length", "f64")])
        self.assertEqual(types["points"], [("(tag)", "u32"), ("Some.0", "f32"), ("Some.1", "f32")])
        self.assertCountEqual([name for name, _ in types["cells"]],
                              ["borrow", "value.0", "value.1"])
        self.assertEqual(report.row("names")["type"], "String")
