# SPDX-License-Identifier: MIT
"""Advice by loop, on each kind of linked structure, and on data that is never read."""
import csv

from harness import unwrapped, workload
from simulated import SimTest


class Loops(SimTest):
    seconds = 3

    def measure(self, *arguments):
        self.sim(workload("advice_columns", *arguments), "--reuse", "--within", "main",
                 cache="L1=32K:8:64")

    def test_one_piece_for_all_arrays_of_a_loop(self):
        self.measure()
        report = self.report("--by", "loop")
        [adding], [summing] = (row["advice"] for row in report["rows"][:2])
        self.assertEqual((sorted(adding["summed_over"]), summing["summed_over"]),
                         (["a", "b", "c"], ["c"]))
        for piece, inner in (adding, 14), (summing, 31):
            self.assertEqual([piece["reuse"][key] for key in ("remedy", "destination", "carrier")],
                             ["interchange", f"columns.c:{inner}", f"columns.c:{inner - 1}"])
        text = unwrapped(self.cacheblame("report", "--by", "loop").stdout)
        self.assertEqual(text.count("Exchange the loops"), 2)
        self.assertRegex(text, "are in [abc], [abc] and [abc], which it walks with a large stride")

        for piece in adding, *self.report().row("c")["advice"]:
            removed = sum(point["removed"] * self.query(
                "SELECT sum(value) FROM count JOIN metric m ON m.id = metric"
                f" WHERE m.unit = 'misses' AND location = {point['location']}"
                f" AND object = {point['object']}")[0][0] for point in piece["points"])
            self.assertAlmostEqual(removed / piece["saving"], 1, delta=0.001)

        self.measure("fixed")
        fall = report["levels"]["L1"]["misses"] - self.report()["levels"]["L1"]["misses"]
        self.assertAlmostEqual(fall / adding["saving"], 1, delta=0.1)

    def test_reuse_patterns_by_loop(self):
        self.measure()
        options = "--reuse", "--by", "loop"
        row = self.report(*options)["rows"][0]
        reuse, pattern = row["reuse"], row["reuse"]["patterns"][0]
        self.assertAlmostEqual(reuse["misses"] / row["levels"]["L1"]["misses"], 1, delta=0.05)
        self.assertEqual((reuse["remedy"], pattern["carrier"]["name"]),
                         ("interchange", "columns.c:13"))
        self.assertEqual(sorted(item["name"] for item in pattern["objects"]), ["a", "b", "c"])
        line = next(csv.DictReader(
            self.cacheblame("report", *options, "--format", "csv").stdout.splitlines()))
        self.assertEqual([line["site"], line["remedy"], int(line["model_misses"])],
                         ["columns.c:14", "interchange", pattern["misses"]])
        text = self.cacheblame("report", *options).stdout
        self.assertRegex(text, r"columns.c:13 .* [abc], [abc], [abc]\n(.*\n)*.*try +Exchange")
        only = self.report(*options, "--object", "a")["rows"][0]["reuse"]
        self.assertEqual([item["name"] for item in only["objects"]], ["a"])
        for others in ("--curves", "--by", "loop"), ("--reuse", "--by", "line"):
            self.assert_one_line(self.cacheblame("report", *others, status=2), "cannot go with")


class Chains(SimTest):
    seconds = 4

    def test_only_lists_are_to_be_put_in_order(self):
        for case, chain, words in [("table", "hash", "open addressing"),
                                   ("words", "hash", "open addressing"),
                                   ("unordered_map", "hash", "open addressing"),
                                   ("tree", "tree", "wider nodes"), ("map", "tree", "wider nodes"),
                                   ("lists", "list", "in the order")]:
            with self.subTest(case=case):
                self.sim(workload("advice_linked", case), "--within", "main")
                [piece] = [piece for piece in self.report()["rows"][0]["advice"]
                           if piece["kind"] == "pointer_chasing"]
                self.assertEqual(piece["chain"], chain)
                self.assertIn(words, piece["suggestion"])


class NeverRead(SimTest):
    seconds = 4

    def pieces(self, use, *options):
        self.sim(workload("advice_stores", use), *options)
        return {(row["name"], piece["kind"]): piece
                for row in self.report()["rows"] for piece in row["advice"]}

    def test_says_how_much_was_seen(self):
        for options, words in ((), "seems to be written"), (("--detail",), "by any instruction"):
            pieces = self.pieces("unread", *options)
            self.assertEqual(pieces.keys(), {("history", "never_read"), ("state", "streaming")})
            piece = pieces["history", "never_read"]
            self.assertEqual(piece["saw_all_hits"], bool(options))
            self.assertRegex(piece["evidence"], f"{words}.*system calls")
            self.assertAlmostEqual(piece["saving"], 6 * 100000 / 8, delta=100)

    def test_none_if_it_is_read_or_may_be(self):
        for case in ("later",), ("once", "--detail"), ("mapped",), ("unread", "--within", "step"):
            with self.subTest(case=case):
                self.assertEqual({kind for _, kind in self.pieces(*case)}, {"streaming"})
