# SPDX-License-Identifier: MIT
"""Counts made-up words in a dictionary, and sorts them."""
counts = {}
state = 1
for _ in range(60000):
    state = state * 48271 % 2147483647
    word = f"word{state % 50000}"
    counts[word] = counts.get(word, 0) + 1
print(len(counts), sorted(counts, key=counts.get)[-3:])
raise SystemExit(3)
