// Spends its time in one small function.
#[inline(never)]
#[no_mangle]
pub fn step(x: u64) -> u64 {
    if x % 7 == 0 { x / 7 + 3 } else { x.wrapping_mul(31) ^ (x >> 3) }
}

fn main() {
    let start = std::env::args().count() as u64;
    println!("{}", (0..60_000_000).fold(start, |x, i| step(x + i % 3)));
}
