//! Prints each case's peak heap beyond its input: `cargo bench --bench memory [-- FILTER]`.

mod cases;

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

fn main() {
    let filter = std::env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    for (name, setup) in cases::all().into_iter().filter(|(name, _)| name.contains(&filter)) {
        let mut job = setup();
        HEAP.reset_peak_usage();
        let before = HEAP.current_usage();
        job();
        println!("{name:36} {:9.2} MB", HEAP.peak_usage().saturating_sub(before) as f64 / 1e6);
    }
}
