//! The crate's side of `compare.py`: times the workload in a folder, and prints JSON lines.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use condmean::nalgebra::DMatrix;
use condmean::{Character, ConditionalMean, Lda, SooRanker, VarianceDecomposition};
use serde_json::{Value, json};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// As many as the peers get.
const RUNS: usize = 5;

fn read<T, const N: usize>(path: &Path, decode: fn([u8; N]) -> T) -> Outcome<Vec<T>> {
    Ok(std::fs::read(path)?.as_chunks().0.iter().copied().map(decode).collect())
}

fn time(call: &str, mut run: impl FnMut() -> Outcome<Value>) -> Outcome<()> {
    let (mut seconds, mut answer) = (f64::INFINITY, Value::Null);
    for _ in 0..RUNS {
        let start = Instant::now();
        answer = run()?;
        seconds = seconds.min(start.elapsed().as_secs_f64());
    }
    println!("{}", json!({ "call": call, "seconds": seconds, "answer": answer }));
    Ok(())
}

fn main() -> Outcome<()> {
    let Some(folder) =
        std::env::args().skip(1).map(std::path::PathBuf::from).find(|path| path.is_dir())
    else {
        println!("from_files needs a workload folder; benches/compare.py makes them");
        return Ok(());
    };
    let meta: Value = serde_json::from_slice(&std::fs::read(folder.join("meta.json"))?)?;
    let count = |key: &str| {
        meta[key].as_u64().map(|count| count as usize).ok_or(format!("no `{key}` in meta.json"))
    };
    let rows = count("n")?;
    if meta["job"] == "lda" {
        let x = DMatrix::from_row_slice(
            rows,
            count("p")?,
            &read(&folder.join("x.f64"), f64::from_le_bytes)?,
        );
        let labels = read(&folder.join("labels.u32"), u32::from_le_bytes)?;
        return time("Lda::fit", || Ok(json!(Lda::fit(&x, &labels)?.predict(&x.rows(0, 40))?)));
    }

    let y = read(&folder.join("y.f64"), f64::from_le_bytes)?;
    let codes = read(&folder.join("codes.u32"), u32::from_le_bytes)?;
    let character = |(at, column): (usize, &[u32])| Character::new(at.to_string(), column);
    let characters =
        codes.chunks(rows).enumerate().map(character).collect::<Result<Vec<_>, _>>()?;
    if meta["job"] == "mean" {
        let (mean, mut buffer) = (ConditionalMean::new(characters[0].partition()), vec![1.0; rows]);
        time("apply_into", || {
            mean.apply_into(&y, &mut buffer)?;
            Ok(json!(buffer[..40]))
        })?;
        time("apply", || Ok(json!(mean.apply(&y)?[..40])))
    } else if meta["job"] == "decompose" {
        time("VarianceDecomposition::new", || {
            let parts = VarianceDecomposition::new(&y, &characters)?;
            Ok(parts.terms().iter().map(|term| term.variance()).collect())
        })
    } else {
        let ranker = SooRanker::new().max_steps(count("steps")?);
        time("rank", || Ok(json!(ranker.rank(&y, &characters)?.order())))
    }
}
