//! The cases that the time and the memory benchmarks share.

mod data;

use std::hint::black_box;

use condmean::Objective::{HeldOut, InSample};
use condmean::{
    Audit, Character, ClassTable, ConditionalMean, Explainer, Lda, Objective, Response, SooRanker,
    VarianceDecomposition,
};
use data::Levels::{self, Even, Skewed, Sorted};
use data::{Survey, clouds, mixed_table, survey};
use rand::RngExt;

const MILLION: usize = 1_000_000;
const GRADUATES: [u32; 7] = [27, 4, 7, 5, 15, 3, 2];

type Job = Box<dyn FnMut()>;
/// Builds the input, and returns the call to measure.
pub type Setup = Box<dyn Fn() -> Job>;

#[derive(Clone, Copy)]
enum Weights {
    None,
    Frequencies,
    Sampling,
    Clusters,
}

fn response(data: &Survey, weights: Weights) -> Response<'_> {
    let plain = Response::new(&data.values);
    match weights {
        Weights::None => plain,
        Weights::Frequencies => plain.frequencies(&data.weights),
        Weights::Sampling => plain.sampling_weights(&data.weights),
        Weights::Clusters => plain.clusters(&data.clusters),
    }
}

fn on_survey<T>(
    rows: usize,
    levels: &[u32],
    shape: Levels,
    call: impl Fn(&Survey) -> T + Copy + 'static,
) -> Setup {
    let levels = levels.to_vec();
    Box::new(move || {
        let data = survey(rows, &levels, shape);
        Box::new(move || _ = black_box(call(&data)))
    })
}

fn apply_into(rows: usize, levels: u32) -> Setup {
    Box::new(move || {
        let data = survey(rows, &[levels], Even);
        let mut buffer = vec![1.0; rows];
        Box::new(move || {
            let mean = ConditionalMean::new(&data.characters[0]);
            mean.apply_into(&data.values, black_box(&mut buffer)).unwrap();
        })
    })
}

fn decompose(rows: usize, levels: &[u32], weights: Weights) -> Setup {
    on_survey(rows, levels, Even, move |data| {
        VarianceDecomposition::new(response(data, weights), &data.characters).unwrap()
    })
}

fn rank(rows: usize, levels: &[u32], shape: Levels, steps: usize) -> Setup {
    on_survey(rows, levels, shape, move |data| {
        SooRanker::new().max_steps(steps).rank(&data.values, &data.characters).unwrap()
    })
}

fn rank_exam(objective: Objective, weights: Weights) -> Setup {
    on_survey(MILLION, &[2; 30], Even, move |data| {
        let ranker = SooRanker::new().max_steps(10).objective(objective);
        ranker.rank(response(data, weights), &data.characters).unwrap()
    })
}

fn predict_classes() -> Setup {
    Box::new(|| {
        let data = survey(MILLION, &[2; 10], Even);
        let table = ClassTable::new(&data.values, &data.characters).unwrap();
        Box::new(move || _ = black_box(table.predict(&data.characters).unwrap()))
    })
}

fn explain(rows: usize, columns: usize) -> Setup {
    Box::new(move || {
        let (values, table, names) = mixed_table(rows, columns);
        Box::new(move || _ = black_box(Explainer::new().explain(&values, &table, &names).unwrap()))
    })
}

fn audit<T>(rows: usize, items: usize, check: impl Fn(Audit<'_>) -> T + Copy + 'static) -> Setup {
    on_survey(rows, &vec![2; items], Even, move |data| {
        check(
            Audit::new(&data.values, &data.characters)
                .unwrap()
                .ranker(SooRanker::new().max_steps(10)),
        )
    })
}

#[derive(Clone, Copy)]
enum Call {
    Fit,
    Predict,
    LeaveOneOut,
}

fn lda(call: Call, rows: usize, features: usize, classes: usize) -> Setup {
    Box::new(move || {
        let (x, labels) = clouds(rows, features, classes);
        let model = Lda::fit(&x, &labels).unwrap();
        Box::new(move || match call {
            Call::Fit => _ = black_box(Lda::fit(&x, &labels).unwrap()),
            Call::Predict => _ = black_box(model.predict(&x).unwrap()),
            Call::LeaveOneOut => _ = black_box(model.leave_one_out(&x, &labels).unwrap()),
        })
    })
}

fn from_strings(levels: u32) -> Setup {
    Box::new(move || {
        let mut random = data::random();
        let labels: Vec<String> =
            (0..MILLION).map(|_| format!("town {}", random.random_range(0..levels))).collect();
        Box::new(move || _ = black_box(Character::new("town", &labels).unwrap()))
    })
}

/// The cases by name. `CONDMEAN_LARGE=1` adds those that take long or need gigabytes.
pub fn all() -> Vec<(&'static str, Setup)> {
    let with_towns = [&[100_000][..], &[2; 29]].concat();
    let mut cases = vec![
        ("small/exam-rank", rank(2451, &[2; 30], Even, 10)),
        ("small/exam-decompose", decompose(2451, &[2; 10], Weights::None)),
        ("small/iris-fit", lda(Call::Fit, 150, 4, 3)),
        ("small/iris-predict", lda(Call::Predict, 150, 4, 3)),
        ("mean/1m-rows", apply_into(MILLION, 1000)),
        ("decompose/1m-rows", decompose(MILLION, &GRADUATES, Weights::None)),
        ("decompose/1m-rows-sampling", decompose(MILLION, &GRADUATES, Weights::Sampling)),
        ("rank/soo-exam", rank(MILLION, &[2; 30], Even, 10)),
        ("rank/soo-graduates", rank(MILLION, &GRADUATES, Even, 7)),
        ("rank/30-steps", rank(MILLION, &[2; 30], Even, 30)),
        ("rank/skewed", rank(MILLION, &[2; 30], Skewed, 10)),
        ("rank/sorted", rank(MILLION, &[2; 30], Sorted, 10)),
        ("rank/100k-levels", rank(MILLION, &with_towns, Even, 10)),
        ("rank/frequencies", rank_exam(InSample, Weights::Frequencies)),
        ("rank/sampling", rank_exam(InSample, Weights::Sampling)),
        ("rank/held-out", rank_exam(HeldOut, Weights::None)),
        ("rank/held-out-sampling", rank_exam(HeldOut, Weights::Sampling)),
        ("rank/held-out-clusters", rank_exam(HeldOut, Weights::Clusters)),
        ("predict/class-table", predict_classes()),
        ("explain/100k-rows", explain(100_000, 10)),
        ("character/100-strings", from_strings(100)),
        ("character/100k-strings", from_strings(100_000)),
        ("audit/cross-validate", audit(3000, 28, |audit| audit.cross_validate().unwrap())),
        ("audit/shuffle", audit(3000, 28, |audit| audit.shuffle_baseline().unwrap())),
        ("audit/best-6-of-28", audit(3000, 28, |audit| audit.best_subset(6).unwrap())),
        (
            "audit/shapley-16",
            audit(3000, 16, |audit| audit.shapley(Objective::HeldOut).unwrap().shares),
        ),
        ("lda/fit", lda(Call::Fit, 100_000, 50, 2)),
        ("lda/more-features-than-rows", lda(Call::Fit, 100, 5000, 2)),
        ("lda/fit-10k-classes", lda(Call::Fit, 100_000, 50, 10_000)),
        ("lda/predict", lda(Call::Predict, 100_000, 50, 2)),
        ("lda/predict-10-classes", lda(Call::Predict, 100_000, 50, 10)),
        ("lda/leave-one-out", lda(Call::LeaveOneOut, 100_000, 50, 10)),
    ];
    if std::env::var_os("CONDMEAN_LARGE").is_some() {
        cases.extend([
            ("large/mean-1k", apply_into(10 * MILLION, 1000)),
            ("large/mean-1m", apply_into(10 * MILLION, 1_000_000)),
            ("large/decompose", decompose(10 * MILLION, &GRADUATES, Weights::None)),
            (
                "large/decompose-frequencies",
                decompose(10 * MILLION, &GRADUATES, Weights::Frequencies),
            ),
            ("large/soo-wide", rank(MILLION, &[5; 200], Even, 5)),
            ("large/rank-10x-rows", rank(10 * MILLION, &[2; 30], Even, 10)),
            ("large/rank-10x-characters", rank(MILLION, &[2; 300], Even, 10)),
            ("large/rank-10x-levels", rank(MILLION, &[20; 30], Even, 10)),
            ("large/lda-tall", lda(Call::Fit, MILLION, 50, 2)),
            ("large/lda-wide", lda(Call::Fit, 60_000, 784, 10)),
            ("large/lda-tall-10k-classes", lda(Call::Fit, MILLION, 50, 10_000)),
            ("large/lda-predict-10k-classes", lda(Call::Predict, 100_000, 50, 10_000)),
            ("large/lda-100k-features", lda(Call::Fit, 200, 100_000, 2)),
            ("large/explain-10x-rows", explain(MILLION, 10)),
            ("large/explain-10x-columns", explain(100_000, 100)),
            ("large/explain-wide", explain(200, 5000)),
        ]);
    }
    cases
}
