//! Every other job, from `Vec`s, through a `Table` and from Arrow. `jobs.py` has the peers.

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray, UInt8Array};
use condmean::nalgebra::DMatrix;
use condmean::{
    Audit, Bins, CellTable, Character, ClassTable, ConditionalMean, Features, Lda, Objective,
    Partition, Response, Roc, Scatter, SooRanker, Table, VarianceComponents, VarianceDecomposition,
};
use serde_json::{Value, json};

use crate::{Outcome, read, time};

const CHARACTERS: [&str; 5] = ["a", "b", "c", "d", "e"];
const FEATURES: [&str; 8] = ["x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"];

type OnCharacters<'a> = &'a dyn Fn(&[f64], &[Character]) -> Outcome<Value>;

struct Sweep<'a> {
    wanted: &'a [Value],
    y: Vec<f64>,
    weights: Vec<f64>,
    codes: Vec<Vec<u8>>,
    /// A level for every seventh row.
    towns: Vec<u32>,
    x: DMatrix<f64>,
    /// The response, the characters and the features.
    batch: RecordBatch,
}

pub fn time_all(folder: &Path, wanted: &[Value]) -> Outcome<()> {
    let floats = |name: &str| read(&folder.join(name), f64::from_le_bytes);
    let y = floats("y.f64")?;
    let codes =
        Vec::from_iter(std::fs::read(folder.join("codes.u8"))?.chunks(y.len()).map(Vec::from));
    let x = DMatrix::from_vec(y.len(), FEATURES.len(), floats("x.f64")?);
    let numbers = |values: &[f64]| Arc::new(Float64Array::from(values.to_vec())) as ArrayRef;
    let labels = codes.iter().map(|codes| Arc::new(UInt8Array::from(codes.clone())) as ArrayRef);
    let features = FEATURES.into_iter().zip(x.as_slice().chunks(y.len()).map(numbers));
    let columns = CHARACTERS.into_iter().zip(labels).chain(features).chain([("y", numbers(&y))]);
    let batch = RecordBatch::try_from_iter(columns)?;
    let towns = read(&folder.join("towns.u32"), u32::from_le_bytes)?;
    let sweep = Sweep { wanted, y, weights: floats("weights.f64")?, codes, towns, x, batch };
    sweep.labels()?;
    sweep.means()?;
    sweep.numbers()?;
    sweep.variances()?;
    sweep.discriminants()?;
    sweep.indicators()
}

fn batch_of(array: ArrayRef) -> Outcome<RecordBatch> {
    Ok(RecordBatch::try_from_iter([("column", array)])?)
}

impl Sweep<'_> {
    fn time(&self, job: &str, way: &str, run: &mut dyn FnMut() -> Outcome<Value>) -> Outcome<()> {
        if self.wanted.contains(&job.into()) { time(job, way, run) } else { Ok(()) }
    }

    fn labels(&self) -> Outcome<()> {
        let count = |character: &Character| Ok(json!(character.partition().class_count()));
        let from_arrow = |job, array| {
            let batch = batch_of(array)?;
            self.time(job, "Arrow", &mut || {
                count(Table::from_arrow(&batch, &[], &["column"])?.character("column")?)
            })
        };
        let of_text = |job, label: fn(u32) -> String| {
            let labels = Vec::from_iter(self.towns.iter().copied().map(label));
            self.time(job, "Vec", &mut || count(&Character::new("town", &labels)?))?;
            from_arrow(job, Arc::new(StringArray::from_iter_values(&labels)))
        };
        of_text("few strings", |town| format!("town {}", town % 100))?;
        of_text("many strings", |town| format!("town {town}"))?;
        of_text("many long strings", |town| format!("customer-{town}@mail.example.org"))?;
        let large = Vec::from_iter(self.towns.iter().map(|&town| i64::from(town) * 1_000_000_007));
        self.time("large integers", "Vec", &mut || count(&Character::new("id", &large)?))?;
        from_arrow("large integers", Arc::new(Int64Array::from(large)))?;

        let (towns, by_a) =
            (Partition::from_labels(&self.towns)?, Partition::from_labels(&self.codes[0])?);
        self.time("`refine`", "Vec", &mut || Ok(json!(towns.refine(&by_a)?.class_count())))
    }

    fn means(&self) -> Outcome<()> {
        let classes = Vec::from_iter(self.towns.iter().map(|town| town % 1000));
        let partition = Partition::from_labels(&classes)?;
        let (mean, y) = (ConditionalMean::new(&partition), Response::new(&self.y));
        self.time("`residuals`", "Vec", &mut || Ok(json!(mean.residuals(y)?[..3])))?;
        self.time("`residuals`, matrix", "Vec", &mut || {
            Ok(json!(mean.residuals(&self.x)?.as_slice()[..3]))
        })?;
        let weighted = y.sampling_weights(&self.weights);
        self.time("`apply`, weighted", "Vec", &mut || Ok(json!(mean.apply(weighted)?[..3])))?;

        // The peer here is the loop that a Rust programmer would write, on 10,000 rows at most.
        let rows = classes.len().min(10_000);
        let (classes, y, mut buffer) = (&classes[..rows], &self.y[..rows], vec![0.0; rows]);
        let classes = Vec::from_iter(classes.iter().map(|class| class % 100));
        let partition = Partition::from_labels(&classes)?;
        self.time("`apply_into`, 10,000 rows", "Vec", &mut || {
            ConditionalMean::new(&partition).apply_into(y, black_box(&mut buffer))?;
            Ok(json!(buffer[0]))
        })?;
        self.time("`apply_into`, 10,000 rows", "a loop", &mut || {
            let (mut sums, mut counts) = (vec![0.0; 100], vec![0.0; 100]);
            for (&class, value) in classes.iter().zip(y) {
                sums[class as usize] += value;
                counts[class as usize] += 1.0;
            }
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum /= count);
            black_box(&mut buffer)
                .iter_mut()
                .zip(&classes)
                .for_each(|(mean, &class)| *mean = sums[class as usize]);
            Ok(json!(buffer[0]))
        })
    }

    fn numbers(&self) -> Outcome<()> {
        // Edges are rounded, so only their number can be compared.
        let count = |bins: Bins| Ok(json!(bins.edges().len()));
        self.on_response("`quantiles`", &|y| count(Bins::quantiles(y, 10)?))?;
        self.on_response("`weighted_quantiles`", &|y| {
            count(Bins::weighted_quantiles(y, &self.weights, 10)?)
        })?;
        self.on_response("`equal_widths`", &|y| count(Bins::equal_widths(y, 10)?))?;
        let bins = Bins::from_edges(&[0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0])?;
        self.on_response("`Bins::character`", &|y| {
            Ok(json!(bins.character("y", y)?.partition().class_sizes()[0]))
        })?;

        let with_gaps =
            self.y.iter().zip(&self.towns).map(|(&y, town)| (town % 10 > 0).then_some(y));
        let table = self.table_of_characters()?.with_numbers("gaps", with_gaps)?;
        self.time("`complete_rows`", "Table", &mut || {
            Ok(json!(table.complete_rows(["gaps"])?.row_count()))
        })
    }

    fn on_response(&self, job: &str, run: &dyn Fn(&[f64]) -> Outcome<Value>) -> Outcome<()> {
        self.time(job, "Vec", &mut || run(&self.y))?;
        self.time(job, "Table", &mut || {
            run(Table::new().with_numbers("y", &self.y)?.numbers("y")?)
        })?;
        self.time(job, "Arrow", &mut || {
            run(Table::from_arrow(&self.batch, &["y"], &[])?.numbers("y")?)
        })
    }

    fn characters(&self, count: usize) -> Outcome<Vec<Character>> {
        let columns = CHARACTERS.into_iter().zip(&self.codes).take(count);
        Ok(columns.map(|(name, codes)| Character::new(name, codes)).collect::<Result<_, _>>()?)
    }

    fn table_of_characters(&self) -> Outcome<Table> {
        let table = Table::new().with_numbers("y", &self.y)?;
        Ok(self.characters(CHARACTERS.len())?.into_iter().try_fold(table, Table::with_character)?)
    }

    /// Times a job on the response and the first `count` characters.
    fn on_characters(&self, job: &str, count: usize, run: OnCharacters<'_>) -> Outcome<()> {
        let names = &CHARACTERS[..count];
        let on_table = |table: Table| run(table.numbers("y")?, &table.characters(names)?);
        self.time(job, "Vec", &mut || run(&self.y, &self.characters(count)?))?;
        self.time(job, "Table", &mut || {
            let table = Table::new().with_numbers("y", &self.y)?;
            on_table(self.characters(count)?.into_iter().try_fold(table, Table::with_character)?)
        })?;
        self.time(job, "Arrow", &mut || on_table(Table::from_arrow(&self.batch, &["y"], names)?))
    }

    fn variances(&self) -> Outcome<()> {
        let terms = |parts: VarianceDecomposition| {
            Ok(parts.terms().iter().map(|term| term.variance()).collect())
        };
        self.on_characters("`anova`", 1, &|y, by| {
            let parts = VarianceDecomposition::new(y, by)?;
            black_box(parts.anova()?);
            terms(parts)
        })?;
        self.on_characters("decompose, weighted", 5, &|y, by| {
            terms(VarianceDecomposition::new(Response::new(y).sampling_weights(&self.weights), by)?)
        })?;
        self.on_characters("`components`", 5, &|y, by| {
            Ok(json!(VarianceDecomposition::components(y, by)?[5][..3]))
        })?;
        self.on_characters("`crossed`", 2, &|y, by| {
            Ok(json!(VarianceComponents::crossed(y, &by[0], &by[1])?.mean()))
        })?;
        self.on_characters("`variance_components`", 2, &|y, by| {
            Ok(json!(VarianceDecomposition::new(y, by)?.variance_components()?.mean()))
        })?;
        self.on_characters("`rank`", 5, &|y, by| Ok(json!(SooRanker::new().rank(y, by)?.order())))?;
        let fitted = ClassTable::new(&self.y, &self.characters(3)?)?;
        self.on_characters("`ClassTable::new`", 3, &|y, by| {
            Ok(json!(ClassTable::new(y, by)?.classes(0)?[0].mean))
        })?;
        self.on_characters("`ClassTable::predict`", 3, &|_, by| {
            Ok(json!(fitted.predict(by)?[0].mean))
        })?;
        self.on_characters("`CellTable::push`", 3, &|y, by| {
            let mut cells = CellTable::new();
            cells.push(y, by)?;
            Ok(json!(cells.cell_count()))
        })?;
        self.on_characters("`cross_validate`", 3, &|y, by| {
            Ok(json!(Audit::new(y, by)?.cross_validate()?.shares.len()))
        })?;
        self.on_characters("`stability`", 3, &|y, by| {
            black_box(Audit::new(y, by)?.repeats(4).stability()?);
            Ok(Value::Null)
        })?;
        self.on_characters("`shuffle_baseline`", 3, &|y, by| {
            Ok(json!(Audit::new(y, by)?.repeats(4).shuffle_baseline()?.steps.len()))
        })?;
        self.on_characters("`drop_one`", 3, &|y, by| {
            Ok(json!(Audit::new(y, by)?.drop_one()?.len()))
        })?;
        self.on_characters("`random_subsets`", 5, &|y, by| {
            Ok(json!(Audit::new(y, by)?.repeats(10).random_subsets(3)?.remainders.len()))
        })?;
        let score = Vec::from_iter(
            (0..self.y.len())
                .map(|row| self.codes[..3].iter().map(|item| f64::from(item[row])).sum::<f64>()),
        );
        self.on_characters("`item_baseline`", 3, &|_, by| {
            Ok(json!(Audit::new(&score, by)?.repeats(4).item_baseline()?.steps.len()))
        })?;
        self.on_characters("`shapley`", 5, &|y, by| {
            Ok(json!(Audit::new(y, by)?.shapley(Objective::InSample)?.shares))
        })?;
        self.on_characters("`best_subset`", 5, &|y, by| {
            Ok(json!(Audit::new(y, by)?.best_subset(3)?.characters))
        })
    }

    fn on_features(&self, job: &str, run: &dyn Fn(Features<'_>) -> Outcome<Value>) -> Outcome<()> {
        self.time(job, "Vec", &mut || run(Features::from(&self.x).names(FEATURES)))?;
        self.time(job, "Table", &mut || {
            let mut columns = FEATURES.into_iter().zip(self.x.as_slice().chunks(self.y.len()));
            let table =
                columns.try_fold(Table::new(), |table, (name, x)| table.with_numbers(name, x))?;
            run(table.features(FEATURES)?)
        })?;
        self.time(job, "Arrow", &mut || {
            run(Table::from_arrow(&self.batch, &FEATURES, &[])?.features(FEATURES)?)
        })
    }

    fn discriminants(&self) -> Outcome<()> {
        let (labels, is_positive) = (&self.codes[0], &self.codes[3]);
        let model = Lda::fit(Features::from(&self.x).names(FEATURES), labels)?;
        self.on_features("`Lda::fit`", &|x| Ok(json!(Lda::fit(x, labels)?.classes().len())))?;
        self.on_features("`Scatter::push`", &|x| {
            let mut scatter = Scatter::new();
            scatter.push(x, labels)?;
            Ok(json!(scatter.within().nrows()))
        })?;
        self.on_features("`stepwise_order`", &|x| {
            Ok(json!(Lda::fit(x, labels)?.scatter().stepwise_order()?[0].feature))
        })?;
        self.on_features("`Lda::predict`", &|x| Ok(json!(model.predict(x)?[..3])))?;
        self.on_features("`posteriors`", &|x| Ok(json!(model.posteriors(x)?.ncols())))?;
        self.on_features("`transform`", &|x| Ok(json!(model.transform(x, 2)?.ncols())))?;
        self.on_features("`leave_one_out`", &|x| {
            Ok(json!(model.leave_one_out(x, labels)?.classes().len()))
        })?;
        self.on_response("`Roc::new`", &|y| Ok(json!(Roc::new(y, is_positive, &1)?.area())))
    }

    fn indicators(&self) -> Outcome<()> {
        let Some(towns) = self.towns.get(..200_000) else { return Ok(()) };
        let table = Table::new()
            .with_character(Character::new("a", towns.iter().map(|town| town % 500))?)?
            .with_character(Character::new("b", towns.iter().map(|town| town / 500 % 300))?)?;
        let labels = &self.codes[3][..towns.len()];
        let fit = || Lda::fit(table.features(["a", "b"])?, labels);
        let model = fit()?;
        self.time("`Lda::fit`, 800 levels", "Table", &mut || Ok(json!(fit()?.rank())))?;
        self.time("`Lda::predict`, 800 levels", "Table", &mut || {
            Ok(json!(model.predict(&table)?.len()))
        })?;
        self.time("held-out `roc`, 800 levels", "Table", &mut || {
            black_box(model.leave_one_out_rows(&table, labels)?.roc(&1)?);
            Ok(Value::Null)
        })
    }
}
