// SPDX-License-Identifier: MIT
// Holds a record in each of Rust's containers, under an allocator of its own if `own` is set.
use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
use std::rc::Rc;

#[derive(Clone, Copy, Default)]
struct Body {
    mass: [u64; 16],
}

#[cfg(own)]
mod own {
    use std::alloc::{GlobalAlloc, Layout};

    extern "C" {
        fn mmap(at: usize, size: usize, access: i32, flags: i32, fd: i32, offset: i64) -> usize;
    }

    struct Heap;
    static mut NEXT: usize = 0;
    #[global_allocator]
    static HEAP: Heap = Heap;

    unsafe impl GlobalAlloc for Heap {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            if NEXT == 0 {
                NEXT = mmap(0, 1 << 24, 3, 0x22, -1, 0) + (1 << 24);
            }
            NEXT = (NEXT - layout.size()) & !127;
            NEXT as *mut u8
        }
        unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
    }
}

fn main() {
    let body = black_box(Body::default());
    let (mut plain, mut boxes, mut counted) = (Vec::new(), Vec::new(), Vec::new());
    let (mut sorted, mut hashed) = (BTreeMap::new(), HashMap::new());
    for key in 0..200u32 {
        plain.push(body);
        boxes.push(Box::new(body));
        counted.push(Rc::new(body));
        sorted.insert(key, body);
        hashed.insert(key, body);
    }
    black_box((&plain[0].mass, &boxes, &counted, &sorted, &hashed));
}
