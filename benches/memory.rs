//! Prints each case's best time and its peak heap beyond its input:
//! `cargo bench --bench memory [-- FILTER...]`.

mod cases;

use std::time::Instant;

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

fn main() {
    let filters = Vec::from_iter(std::env::args().skip(1).filter(|arg| !arg.starts_with('-')));
    let is_wanted =
        |name: &str| filters.is_empty() || filters.iter().any(|word| name.contains(word));
    for (name, setup) in cases::all().into_iter().filter(|(name, _)| is_wanted(name)) {
        let mut job = setup();
        HEAP.reset_peak_usage();
        let before = HEAP.current_usage();
        let time = |_| {
            let start = Instant::now();
            job();
            1e3 * start.elapsed().as_secs_f64()
        };
        let milliseconds = (0..3).map(time).fold(f64::INFINITY, f64::min);
        let megabytes = HEAP.peak_usage().saturating_sub(before) as f64 / 1e6;
        println!("{name:36} {milliseconds:10.3} ms {megabytes:9.2} MB");
    }
}
