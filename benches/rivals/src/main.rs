//! Times the discriminant beside those of rustyml and smartcore, on simulated normal classes.
//!
//! ```sh
//! cargo run --release --manifest-path benches/rivals/Cargo.toml -- [--fit] [ROWSxFEATURESxCLASSES]...
//! ```
//!
//! Each library gets the rows in its own matrix type, and has its default settings. condmean gets
//! them both as a `DMatrix` and row after row. Without `--fit` it times applying a model, and with
//! it fitting one. smartcore's LDA only transforms, and does not classify.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use condmean::nalgebra::DMatrix;
use condmean::{Features, Lda};
use ndarray::{Array1, Array2};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rustyml::machine_learning::LDA as Rustyml;
use smartcore::decomposition::lda::{LDA as Smartcore, LDAParameters};
use smartcore::linalg::basic::matrix::DenseMatrix;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SHAPES: [&str; 6] =
    ["150x4x3", "1000x2x2", "5000x30x5", "2000000x8x3", "20000x200x26", "60000x784x10"];
/// A call is repeated for this long, and at least three times.
const DURATION: Duration = Duration::from_millis(60);
/// The models that are applied are fitted to this many rows a feature or class, so both are exact.
const TRAINING_ROWS: usize = 20;

/// The same rows in each library's type.
struct Sample {
    by_rows: Array2<f64>,
    by_columns: DMatrix<f64>,
    labels: Vec<i32>,
    axes: usize,
}

impl Sample {
    /// Equal classes with unit variance, whose means lie about four standard deviations apart.
    fn simulate(rows: usize, features: usize, classes: usize) -> Self {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut normal = || random.sample::<f64, _>(StandardNormal);
        let spread = 3.0 / (features as f64).sqrt();
        let means = Array2::from_shape_simple_fn((classes, features), || spread * normal());
        let by_rows = Array2::from_shape_fn((rows, features), |(row, feature)| {
            means[(row % classes, feature)] + normal()
        });
        Self {
            by_columns: DMatrix::from_fn(rows, features, |row, feature| by_rows[(row, feature)]),
            by_rows,
            labels: (0..rows).map(|row| (row % classes) as i32).collect(),
            axes: features.min(classes - 1),
        }
    }

    fn layouts(&self) -> [Features<'_>; 2] {
        let values = self.by_rows.as_slice().expect("a new array is in its standard layout");
        [Features::from(&self.by_columns), Features::row_major(values, self.by_rows.ncols())]
    }

    fn for_smartcore(&self) -> Outcome<DenseMatrix<f64>> {
        let (rows, features) = self.by_columns.shape();
        Ok(DenseMatrix::new(rows, features, self.by_columns.as_slice().to_vec(), true)?)
    }

    fn fit_rustyml(&self) -> Outcome<Rustyml> {
        let mut model = Rustyml::new(self.axes)?;
        model.fit(&self.by_rows, &Array1::from_vec(self.labels.clone()))?;
        Ok(model)
    }
}

/// The median time of a call, in seconds.
fn time<T, E: Into<Box<dyn Error>>>(call: impl Fn() -> Result<T, E>) -> Outcome<f64> {
    let start = Instant::now();
    let mut times = Vec::new();
    while times.len() < 3 || start.elapsed() < DURATION {
        let start = Instant::now();
        black_box(call().map_err(Into::into)?);
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(times[times.len() / 2].as_secs_f64())
}

/// Prints a row of the table, and returns the peer's time over ours in the slower layout.
fn compare<T>(
    title: &str,
    sample: &Sample,
    peer: f64,
    call: impl Fn(&Features<'_>) -> condmean::Result<T>,
) -> Outcome<f64> {
    let [by_columns, by_rows] = sample.layouts();
    let by_columns = time(|| call(&by_columns))?;
    let by_rows = time(|| call(&by_rows))?;
    let milliseconds = [peer, by_columns, by_rows].map(|seconds| format!("{:.4}", 1e3 * seconds));
    let ratio = peer / by_columns.max(by_rows);
    println!("| {title} | {} | {ratio:.2} |", milliseconds.join(" | "));
    Ok(ratio)
}

fn time_fitting(shape: &str, sample: &Sample) -> Outcome<Vec<f64>> {
    let fit = |features: &Features<'_>| Lda::fit(features, &sample.labels);
    let matrix = sample.for_smartcore()?;
    let rustyml = time(|| sample.fit_rustyml())?;
    let smartcore = time(|| Smartcore::fit(&matrix, &sample.labels, LDAParameters::default()))?;
    Ok(vec![
        compare(&format!("{shape} | fit | rustyml"), sample, rustyml, fit)?,
        compare(&format!("{shape} | fit | smartcore"), sample, smartcore, fit)?,
    ])
}

fn time_applying(shape: &str, sample: &Sample, training: &Sample) -> Outcome<Vec<f64>> {
    let ours = Lda::fit(&training.by_columns, &training.labels)?;
    let theirs = training.fit_rustyml()?;
    let rows = &sample.by_rows;
    let pairs = ours.predict(&sample.by_columns)?.into_iter().zip(theirs.predict(rows)?);
    let differences = pairs.filter(|(ours, theirs)| ours != theirs).count();
    if differences * 100 > rows.nrows() {
        return Err(format!("{shape}: {differences} predictions differ from rustyml's").into());
    }
    let title = |call: &str| format!("{shape} | {call} | rustyml");
    let predict = time(|| theirs.predict(rows))?;
    let posteriors = time(|| theirs.predict_proba(rows))?;
    let transform = time(|| theirs.transform(rows))?;
    Ok(vec![
        compare(&title("predict"), sample, predict, |x| ours.predict(x))?,
        compare(&title("posteriors"), sample, posteriors, |x| ours.posteriors(x))?,
        compare(&title("transform"), sample, transform, |x| ours.transform(x, sample.axes))?,
    ])
}

fn main() -> Outcome {
    let mut shapes = Vec::from_iter(std::env::args().skip(1));
    let is_fitting = shapes.extract_if(.., |argument| argument == "--fit").count() > 0;
    if shapes.is_empty() {
        shapes = SHAPES.map(String::from).into();
    }
    println!("| shape | call | peer | its ms | ms by columns | ms by rows | times as fast |");
    println!("| --- | --- | --- | ---: | ---: | ---: | ---: |");
    let mut ratios = Vec::new();
    for shape in &shapes {
        let sizes: Vec<usize> = shape.split('x').map(str::parse).collect::<Result<_, _>>()?;
        let [rows, features, classes @ (2..)] = sizes[..] else {
            return Err(format!("`{shape}` is not ROWSxFEATURESxCLASSES").into());
        };
        let sample = Sample::simulate(rows, features, classes);
        if is_fitting {
            ratios.extend(time_fitting(shape, &sample)?);
        } else {
            let rows = classes * (TRAINING_ROWS * (features + classes)).div_ceil(classes);
            let training = Sample::simulate(rows, features, classes);
            ratios.extend(time_applying(shape, &sample, &training)?);
        }
    }
    let mean_log = ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64;
    println!("\ngeometric mean {:.2}", mean_log.exp());
    Ok(())
}
