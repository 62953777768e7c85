//! Times every case: `cargo bench --bench speed [-- FILTER]`.

mod cases;

use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};

fn run(criterion: &mut Criterion) {
    for (name, setup) in cases::all() {
        let (group, name) = name.split_once('/').unwrap();
        let mut group = criterion.benchmark_group(group);
        group.sampling_mode(SamplingMode::Flat);
        // Built on first use, so that a case that is filtered out costs nothing.
        let mut job = None;
        group.bench_function(name, |bencher| bencher.iter(job.get_or_insert_with(&setup)));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_millis(1500));
    targets = run
}
criterion_main!(benches);
