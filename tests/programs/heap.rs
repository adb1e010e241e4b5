// A slow leak among churn.
use std::hint::black_box;

#[inline(never)]
fn churn() {
    black_box((0..100).map(|_| "x".repeat(1000)).collect::<Vec<_>>());
}

#[inline(never)]
fn leak() {
    std::mem::forget(black_box(vec![1u8; 4000])); // leaks
}

fn main() {
    for _ in 0..500 {
        churn();
        leak();
    }
}
