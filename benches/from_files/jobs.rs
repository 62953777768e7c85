//! The other jobs, from `Vec`s. `jobs.py` has the peers.

use std::hint::black_box;
use std::path::Path;

use condmean::nalgebra::DMatrix;
use condmean::{
    Audit, Bins, Character, ClassTable, ConditionalMean, Lda, Objective, Partition, Response, Roc,
    Table, VarianceDecomposition,
};
use serde_json::{Value, json};

use crate::{Outcome, read, time};

struct Sweep<'a> {
    wanted: &'a [Value],
    y: Vec<f64>,
    weights: Vec<f64>,
    codes: Vec<Vec<u8>>,
    /// A level for every seventh row.
    towns: Vec<u32>,
    x: DMatrix<f64>,
}

pub fn time_all(folder: &Path, wanted: &[Value]) -> Outcome<()> {
    let floats = |name: &str| read(&folder.join(name), f64::from_le_bytes);
    let y = floats("y.f64")?;
    let x = floats("x.f64")?;
    let sweep = Sweep {
        wanted,
        weights: floats("weights.f64")?,
        codes: std::fs::read(folder.join("codes.u8"))?.chunks(y.len()).map(Vec::from).collect(),
        towns: read(&folder.join("towns.u32"), u32::from_le_bytes)?,
        x: DMatrix::from_vec(y.len(), x.len() / y.len(), x),
        y,
    };
    sweep.columns()?;
    sweep.variances()?;
    sweep.discriminants()
}

impl Sweep<'_> {
    fn time(&self, job: &str, run: &mut dyn FnMut() -> Outcome<Value>) -> Outcome<()> {
        if self.wanted.contains(&job.into()) { time(job, "Vec", run) } else { Ok(()) }
    }

    /// The first `count` characters.
    fn characters(&self, count: usize) -> condmean::Result<Vec<Character>> {
        (0..count).map(|at| Character::new(at.to_string(), &self.codes[at])).collect()
    }

    fn columns(&self) -> Outcome<()> {
        let count = |character: Character| Ok(json!(character.partition().class_count()));
        for (job, levels) in [("100 distinct strings", 100), ("300,000 distinct strings", u32::MAX)]
        {
            let labels =
                Vec::from_iter(self.towns.iter().map(|town| format!("town {}", town % levels)));
            self.time(&format!("`Character::new`, {job}"), &mut || {
                count(Character::new("town", &labels)?)
            })?;
        }
        let towns = Partition::from_labels(&self.towns)?;
        let first = Partition::from_labels(&self.codes[0])?;
        self.time("`Partition::refine`", &mut || Ok(json!(towns.refine(&first)?.class_count())))?;
        // Edges are rounded, so only their number can be compared.
        self.time("`Bins::weighted_quantiles`", &mut || {
            Ok(json!(Bins::weighted_quantiles(&self.y, &self.weights, 10)?.edges().len()))
        })
    }

    fn variances(&self) -> Outcome<()> {
        let y = &self.y;
        let partition = Partition::from_labels(self.towns.iter().map(|town| town % 1000))?;
        let mean = ConditionalMean::new(partition);
        self.time("`ConditionalMean::residuals`", &mut || Ok(json!(mean.residuals(y)?[..3])))?;
        self.time("decomposition with sampling weights", &mut || {
            let response = Response::new(y).sampling_weights(&self.weights);
            let decomposition = VarianceDecomposition::new(response, &self.characters(5)?)?;
            Ok(decomposition.terms().iter().map(|term| term.variance()).collect())
        })?;
        self.time("`VarianceDecomposition::components`", &mut || {
            Ok(json!(VarianceDecomposition::components(y, &self.characters(5)?)?[5][..3]))
        })?;
        let fitted = ClassTable::new(y, &self.characters(3)?)?;
        self.time("`ClassTable::predict`", &mut || {
            Ok(json!(fitted.predict(&self.characters(3)?)?[0].mean))
        })?;
        self.time("`Audit::cross_validate`", &mut || {
            Ok(json!(Audit::new(y, &self.characters(3)?)?.cross_validate()?.shares.len()))
        })?;
        self.time("`Audit::stability`", &mut || {
            black_box(Audit::new(y, &self.characters(3)?)?.repeats(4).stability()?);
            Ok(Value::Null)
        })?;
        self.time("`Audit::shapley`", &mut || {
            Ok(json!(Audit::new(y, &self.characters(5)?)?.shapley(Objective::InSample)?.shares))
        })
    }

    fn discriminants(&self) -> Outcome<()> {
        let model = Lda::fit(&self.x, &self.codes[0])?;
        self.time("`Lda::predict`", &mut || Ok(json!(model.predict(&self.x)?[..3])))?;
        let flags = &self.codes[3];
        self.time("`Roc::new`", &mut || Ok(json!(Roc::new(&self.y, flags, &1)?.area())))?;

        let towns = &self.towns[..200_000];
        let table = Table::new()
            .with_character(Character::new("a", towns.iter().map(|town| town % 500))?)?
            .with_character(Character::new("b", towns.iter().map(|town| town / 500 % 300))?)?;
        self.time("`Lda::fit`, 800 levels in 200,000 rows", &mut || {
            Ok(json!(Lda::fit(table.features(["a", "b"])?, &flags[..towns.len()])?.rank()))
        })
    }
}
