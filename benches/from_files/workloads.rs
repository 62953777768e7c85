//! The standard workloads: `whole` from a user's columns, and the `call` from finished characters.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Float64Array, Int32Array, RecordBatch, StringArray};
use condmean::nalgebra::DMatrix;
use condmean::{
    Character, ConditionalMean, Lda, Partition, SooRanker, Table, VarianceDecomposition,
};
use serde_json::{Value, json};

use crate::{Outcome, read, time};

fn time_means(y: &[f64], codes: &[u32]) -> Outcome<()> {
    time("whole", "Vec", &mut || {
        Ok(json!(ConditionalMean::new(Partition::from_labels(codes)?).apply(y)?[..40]))
    })?;
    let mean = ConditionalMean::new(Partition::from_labels(codes)?);
    time("call", "numbered", &mut || Ok(json!(mean.apply(y)?[..40])))
}

/// Times `job` from each form that `columns` may come in, and then alone.
fn time_characters(
    y: &[f64],
    columns: &[Vec<u8>],
    job: impl Fn(&[f64], &[Character]) -> Outcome<Value>,
) -> Outcome<()> {
    let names: Vec<String> = (0..columns.len()).map(|at| at.to_string()).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let characters = || -> Result<Vec<_>, _> {
        names.iter().zip(columns).map(|(&name, column)| Character::new(name, column)).collect()
    };
    time("whole", "Vec", &mut || job(y, &characters()?))?;

    let words = StringArray::from_iter_values((0..=u8::MAX).map(|code| format!("level {code}")));
    let dictionary = |column: &Vec<u8>| -> ArrayRef {
        let keys = Int32Array::from_iter_values(column.iter().map(|&code| code.into()));
        Arc::new(DictionaryArray::new(keys, Arc::new(words.clone())))
    };
    let response = ("y", Arc::new(Float64Array::from(y.to_vec())) as ArrayRef);
    let arrays = names.iter().copied().zip(columns.iter().map(dictionary));
    let batch = RecordBatch::try_from_iter(arrays.chain([response]))?;
    time("whole", "Arrow", &mut || {
        let table = Table::from_arrow(&batch, &["y"], &names)?;
        job(table.numbers("y")?, &table.characters(&names)?)
    })?;
    drop(batch);

    let characters = characters()?;
    time("call", "numbered", &mut || job(y, &characters))
}

pub fn time_one(folder: &Path, meta: &Value) -> Outcome<()> {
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
        return time("whole", "Vec", &mut || {
            Ok(json!(Lda::fit(&x, &labels)?.predict(&x.rows(0, 40))?))
        });
    }

    let y = read(&folder.join("y.f64"), f64::from_le_bytes)?;
    let codes = read(&folder.join("codes.u32"), u32::from_le_bytes)?;
    if meta["job"] == "mean" {
        return time_means(&y, &codes);
    }
    let bytes = |column: &[u32]| column.iter().map(|&code| u8::try_from(code)).collect();
    let columns: Vec<Vec<u8>> = codes.chunks(rows).map(bytes).collect::<Result<_, _>>()?;
    drop(codes);
    if meta["job"] == "decompose" {
        time_characters(&y, &columns, |y, characters| {
            let parts = VarianceDecomposition::new(y, characters)?;
            Ok(parts.terms().iter().map(|term| term.variance()).collect())
        })
    } else {
        let ranker = SooRanker::new().max_steps(count("steps")?);
        time_characters(&y, &columns, |y, characters| {
            Ok(json!(ranker.rank(y, characters)?.order()))
        })
    }
}
