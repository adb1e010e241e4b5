// Nearly all of its page faults are in fill(), deep inside rayon.
use rayon::prelude::*;

fn fill(seed: usize) -> usize {
    // So large that the allocator maps it anew each time.
    let mut cells = vec![0u8; 64 << 20];
    for page in 0..200 {
        unsafe { std::ptr::write_volatile(&mut cells[page << 16], 1) };
    }
    cells[seed] as usize
}

fn main() {
    // Split to the end, so that the tree is large however little work is stolen.
    let seeds = (0..64usize).into_par_iter().with_max_len(1);
    println!("{}", seeds.map(fill).sum::<usize>());
}
