// Closures of one function, two of them on one line. burn() is that of burn.h.
extern "C" {
    fn burn_in_c(turns: i64);
}

fn burn(turns: i64) {
    unsafe { burn_in_c(turns) }
}

fn run(first: &dyn Fn(), second: &dyn Fn()) {
    first();
    second();
    second();
}

fn main() {
    let alone = || burn(1);
    alone();
    run(&|| burn(2), &|| burn(3));
}
