// Inlined calls in Rust, through a trait.
trait Step {
    fn step(&mut self);
}

struct Counter(u64);

impl Step for Counter {
    #[inline(always)]
    fn step(&mut self) {
        let total = (self.0 * 31 + 7) % 1000003;
        self.0 = total;
    }
}

#[inline(never)]
fn spin<T: Step>(stepper: &mut T, count: u64) {
    let mut i = 0;
    while i < count {
        stepper.step();
        i += 1;
    }
}

fn main() {
    let mut counter = Counter(std::env::args().count() as u64);
    spin(&mut counter, 60_000_000);
    println!("{}", counter.0);
}
