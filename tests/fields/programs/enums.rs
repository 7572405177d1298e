// SPDX-License-Identifier: MIT
// Globals of Rust's kinds of type, each of which is written to.
#![allow(dead_code, non_upper_case_globals)]
use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::ptr::addr_of_mut;

#[repr(C)]
struct Point(f32, f32);

#[repr(C)]
struct Account {
    id: u64,
    parent: Option<Box<Account>>,
    owner: String,
    history: Vec<(u32, Point)>,
    label: &'static str,
    marker: PhantomData<u8>,
    at: Point,
    code: [u8; 8],
    limits: Option<Box<HashMap<u32, String>>>,
}

#[repr(u32)]
enum Shape {
    Empty,
    Circle(f32),
    Line { width: f32, length: f64 },
}

const ACCOUNT: Account = Account {
    id: 0,
    parent: None,
    owner: String::new(),
    history: Vec::new(),
    label: "",
    marker: PhantomData,
    at: Point(0.0, 0.0),
    code: [0; 8],
    limits: None,
};
const NO_POINT: Option<Point> = None;
const NO_NAME: String = String::new();
const CELL: RefCell<Point> = RefCell::new(Point(0.0, 0.0));
const EMPTY: Shape = Shape::Empty;

#[no_mangle]
static mut accounts: [Account; 64] = [ACCOUNT; 64];
#[no_mangle]
static mut shapes: [Shape; 64] = [EMPTY; 64];
#[no_mangle]
static mut points: [Option<Point>; 64] = [NO_POINT; 64];
#[no_mangle]
static mut names: [String; 64] = [NO_NAME; 64];
#[no_mangle]
static mut cells: [RefCell<Point>; 64] = [CELL; 64];

fn main() {
    for i in 0..64 {
        unsafe {
            addr_of_mut!(accounts[i].parent).write_volatile(None);
            addr_of_mut!(shapes[i]).write_volatile(Shape::Circle(1.0));
            addr_of_mut!(points[i]).write_volatile(Some(Point(1.0, 2.0)));
            addr_of_mut!(names[i]).write_volatile(String::new());
            addr_of_mut!(cells[i]).write_volatile(CELL);
        }
    }
}
