# SPDX-License-Identifier: MIT
"""`predict --size` with several parameters, against the simulator."""
import shutil

import harness
from harness import workload

CACHE = "L1=16K:8:64,L2=256K:8:64"
MATRICES = (40, 72), (56, 136), (72, 40), (72, 104), (104, 56), (104, 136), (136, 88)
GRIDS = (30, 8), (40, 24), (50, 4), (50, 16), (60, 24), (70, 8), (80, 12)


class Parameters(harness.TracerTest):
    seconds = 12

    def sim(self, kernel, size, *options):
        name = "-".join(map(str, size)) + ".db"
        self.cacheblame("sim", "-q", "--cache", CACHE, "--within", "main", *options, "-o", name,
                        "--", *workload("two_sizes", kernel, *size))
        return name

    def assert_as_simulated(self, kernel, size, *names):
        predicted, truth = self.report(), self.report(self.sim(kernel, size))
        for ours, real in (predicted, truth), *((predicted.row(n), truth.row(n)) for n in names):
            self.assertEqual(ours["levels"].keys(), real["levels"].keys(), predicted["notes"])
            for level, counts in real["levels"].items():
                self.assertAlmostEqual(ours["levels"][level]["misses"] / counts["misses"], 1,
                                       delta=0.1, msg=level)

    def test_a_matrix_of_n_by_m(self):
        inputs = [f"rows={n},columns={m}:{self.sim('matrix', (n, m), '--reuse')}"
                  for n, m in MATRICES]
        output = self.cacheblame("predict", "--size", "rows=500,columns=328", *inputs).stdout
        self.assertIn("\na: 8 rows columns bytes, 3 rows columns accesses", output)
        self.assert_as_simulated("matrix", (500, 328), "a")
        prediction, total = self.report()["prediction"], self.report()["total"]
        self.assertEqual((prediction["size"], prediction["parameters"]),
                         (None, {"rows": 500, "columns": 328}))

        plain = [f"{n},{m}:{n}-{m}.db" for n, m in MATRICES]
        for size, operands in ("Columns=328, ROWS=500", inputs[::-1]), ("500,328", plain):
            self.cacheblame("predict", "-q", "--size", size, *operands)
            self.assertAlmostEqual(self.report()["total"] / total, 1, delta=0.01)

    def test_a_stencil_of_n_by_steps(self):
        inputs = [f"steps={s},n={n}:{self.sim('heat', (n, s), '--reuse')}" for n, s in GRIDS]
        self.cacheblame("predict", "-q", "--size", "n=250,steps=60", "--term", "n log steps",
                        "-o", "first.db", *inputs)
        # This one reads the sizes and the terms from the first.
        self.cacheblame("predict", "-q", "first.db")
        self.assert_as_simulated("heat", (250, 60), "grid", "next")

        # With these labels, the work doubles from each number of steps to the next.
        labels = {4: 10, 8: 11, 12: 12, 16: 13, 24: 14}
        for n, steps in GRIDS:
            shutil.move(self.folder / self.sim("heat", (n, 2 ** (labels[steps] - 9)), "--reuse"),
                        self.folder / f"doubling-{n}-{steps}.db")
        doubling = [f"n={n},k={labels[steps]}:doubling-{n}-{steps}.db" for n, steps in GRIDS]
        result = self.cacheblame("predict", "--size", "n=250,k=20", *doubling, status=1)
        self.assertIn("every level is withheld", result.stderr)

    def refusal(self, size, *sizes):
        operands = [f"{text}:{index}.db" for index, text in enumerate(sizes)]
        return self.cacheblame("predict", "--size", size, *operands, status=2)

    def test_says_which_runs_to_add(self):
        for sizes, words in [
            (["30,10", "45,10", "60,20"], "2 values of steps"),
            (["30,10", "45,30", "60,20"], "too few sizes"),
            (["30,10", "45,20", "60,30", "75,40", "90,50"], "n only together with steps"),
            (["10,10", "20,20", "30,30", "40,40", "40,10"], "only one input"),
            (["30,10", "45,10", "60,10", "30,20", "30,40"], "told from a sum"),
        ]:
            with self.subTest(sizes=sizes):
                result = self.refusal("n=300,steps=100", *sizes)
                self.assert_one_line(result, words, "such as n=")
                more = result.stderr.split("such as")[1].split()
                self.assertLessEqual(len(more), 3)
                # With those, it goes on to open the profiles.
                self.assert_one_line(self.refusal("n=300,steps=100", *sizes, *more), "0.db")
        self.assert_one_line(self.refusal("n=300,steps=10", "30,10", "45,10", "60,10"), "0.db")

    def test_bad_sizes(self):
        for arguments, words in [
            (("n=1,m=2", "n=1,k=2"), "unknown parameter 'k'"),
            (("n=1,m=2", "n=1"), "has 1 value, and needs one for each of n, m"),
            (("n=1,m=2", "1,2,3"), "has 3 values"),
            (("n=1,N=2", "1,2"), "gives n twice"),
            (("n=1,m=0", "1,2"), "m must be a positive number"),
            (("a=1,b=2,c=3,d=4,e=5", "1"), "at most 4 parameters"),
            (("1,2", "n=1,m=2", "m=3,n=4"), "different orders"),
            (("n=1,m=2", "n=1,m=2", "m=2,n=1"), "size n=1,m=2 is given twice"),
        ]:
            with self.subTest(arguments=arguments):
                self.assert_one_line(self.refusal(*arguments), words)
