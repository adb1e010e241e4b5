// As hoarder.c, with a mutex of Rust. What follows its word looks like a pthread_mutex_t of `want`.
use std::sync::Mutex;
use std::thread::{self, sleep};
use std::time::Duration;

static BATON: Mutex<[u32; 3]> = Mutex::new([0; 3]);

extern "C" {
    fn gettid() -> u32;
}

#[inline(never)]
fn hoard() {
    let guard = BATON.lock().unwrap();
    sleep(Duration::from_millis(100));
    drop(guard);
    sleep(Duration::from_millis(5));
}

fn want() {
    loop {
        *BATON.lock().unwrap() = [unsafe { gettid() }, 1, 0];
        sleep(Duration::from_millis(1));
    }
}

fn main() {
    thread::Builder::new().name("want".into()).spawn(want).unwrap();
    loop {
        hoard();
    }
}
