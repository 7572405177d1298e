// SPDX-License-Identifier: MIT
// Allocations in Rust. harness.py explains the marks in the comments.
use std::hint::black_box;

struct Graph {
    edges: Vec<u32>,
}

struct Stack {
    items: Vec<u8>,
}

impl Stack {
    fn new(size: usize) -> Self {
        Stack { items: vec![1; size] }
    }
}

struct Page([u8; 30000]);

struct Person {
    name: String,
}

fn insert(slot: &mut Option<Person>, size: usize) {
    *slot = Some(Person { name: "x".repeat(size) }); // => Person::name
    black_box(slot.as_ref().map(|person| &person.name));
}

fn elements(size: usize) {
    insert(&mut None, size);
    let undo = Stack::new(size); // => undo
    black_box(&undo.items);
    let rows:Vec<Vec<u8>>=(0..2).map(|i| vec![i; size]).collect(); // => rows[]
    black_box(&rows);
    let mut by_name = std::collections::HashMap::new();
    by_name.insert("x".repeat(size), 1); // => by_name keys
    black_box(&by_name);
    let p = Box::new(Page([0; 30000])); // => p (Page)
    black_box(&p.0);
}

fn main() {
    elements(black_box(30000));
    let size = black_box(30000);
    let mut ranks: Vec<f64> = vec![0.0; size]; // => ranks
    black_box(&mut ranks);
    let squares = (0..size).map(|i| i * i).collect::<Vec<_>>(); // => squares
    black_box(&squares);
    let mut graph = Graph { edges: Vec::new() };
    graph.edges.reserve(size); // => graph.edges
    black_box(&graph.edges);
}
