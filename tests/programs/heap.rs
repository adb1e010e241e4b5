// A slow leak among churn.

/// As std::hint::black_box(), which Debian's rustc lacks.
fn black_box<T>(value: T) -> T {
    unsafe { std::arch::asm!("/* {0} */", in(reg) &value, options(nostack)) };
    value
}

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
