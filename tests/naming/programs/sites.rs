// SPDX-License-Identifier: MIT
// Allocations in Rust. harness.py explains the marks in the comments.
use std::hint::black_box;

struct Graph {
    edges: Vec<u32>,
}

fn main() {
    let size = black_box(30000);
    let mut ranks: Vec<f64> = vec![0.0; size]; // => ranks
    black_box(&mut ranks);
    let squares = (0..size).map(|i| i * i).collect::<Vec<_>>(); // => squares
    black_box(&squares);
    let mut graph = Graph { edges: Vec::new() };
    graph.edges.reserve(size); // => graph.edges
    black_box(&graph.edges);
}
