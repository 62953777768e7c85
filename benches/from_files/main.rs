//! The crate's side of `compare.py`: times what a folder describes, and prints JSON lines.

mod jobs;
mod workloads;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn read<T, const N: usize>(path: &Path, decode: fn([u8; N]) -> T) -> Outcome<Vec<T>> {
    Ok(std::fs::read(path)?.as_chunks().0.iter().copied().map(decode).collect())
}

/// Prints the best time of `run`, which does a `job` from one `way` in. It runs as often as a peer.
fn time(job: &str, way: &str, run: &mut dyn FnMut() -> Outcome<Value>) -> Outcome<()> {
    let mut seconds = f64::INFINITY;
    let mut answer = Value::Null;
    let first_start = Instant::now();
    for runs in 1.. {
        let start = Instant::now();
        answer = run()?;
        seconds = seconds.min(start.elapsed().as_secs_f64());
        if first_start.elapsed().as_secs_f64() > if runs < 3 { 1.0 } else { 0.12 } {
            break;
        }
    }
    println!("{}", json!({ "job": job, "way": way, "seconds": seconds, "answer": answer }));
    Ok(())
}

fn main() -> Outcome<()> {
    let Some(folder) = std::env::args().skip(1).map(PathBuf::from).find(|path| path.is_dir())
    else {
        println!("from_files needs a workload folder; benches/compare.py makes them");
        return Ok(());
    };
    let meta: Value = serde_json::from_slice(&std::fs::read(folder.join("meta.json"))?)?;
    match meta["jobs"].as_array() {
        Some(wanted) => jobs::time_all(&folder, wanted),
        None => workloads::time_one(&folder, &meta),
    }
}
