// SPDX-License-Identifier: MIT
//! Counts made-up words in a map on a second thread, and gathers from a vector.
use std::collections::HashMap;

fn count_words() -> usize {
    let mut counts: HashMap<String, u32> = HashMap::new();
    for i in 0..100_003u64 {
        *counts.entry(format!("word{}", i * 48271 % 100_003)).or_insert(0) += 1;
    }
    counts.len()
}

fn main() {
    let counter = std::thread::spawn(count_words);
    let table: Vec<u32> = (0..1u32 << 22).map(|i| i.wrapping_mul(1_664_525) + 1).collect();
    let mut at = 0;
    for _ in 0..500_000 {
        at = table[at] as usize % table.len();
    }
    println!("{} {}", counter.join().unwrap(), at);
    std::process::exit(5);
}
