//! Random truths, each with a table to fit, fresh rows to test on, and an oracle that knows its terms.

use condmean::Link;
use condmean::nalgebra::{DMatrix, DVector};
use rand::seq::IndexedRandom;
use rand_distr::{Distribution, Gamma, Poisson, StudentT};

use super::*;

const FRESH_ROWS: usize = 6000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Content {
    Normal,
    Uniform,
    Skewed,
    Count,
    Flag,
    /// Days within two years.
    Date,
    /// So many labels, which are lopsided or not. Those of neighbouring close columns are nested.
    Labels(u32, bool),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Line,
    Hump,
    Wave,
    Step,
    Saturation,
    AllDiffer,
    OneStandsOut,
    /// The product with the column before.
    Product,
    /// A shift for each combination with the levels of the column before.
    Interaction,
    Weekend,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Weighting {
    None,
    Sampling,
    Frequencies,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Noise {
    Normal,
    HeavyTails,
    Skewed,
    Counts,
    Amounts,
    Events,
}

#[derive(Debug)]
pub struct Truth {
    pub rows: usize,
    /// Each column's content, its correlation with the one before, and the part of its variance
    /// that is its cluster's.
    columns: Vec<(Content, f64, f64)>,
    /// A column, the form of its effect, and that effect's standard deviation.
    terms: Vec<(usize, Form, f64)>,
    noise: Noise,
    intercept: f64,
    weighting: Weighting,
    /// The fraction of each number's values that are missing.
    missing: f64,
    /// The rows in a cluster, and the standard deviation of the clusters' effects.
    clusters: Option<(usize, f64)>,
    seed: u64,
}

/// Rows drawn from a truth.
#[derive(Clone)]
pub struct Rows {
    pub offer: Offer,
    pub values: Vec<f64>,
    pub weights: Vec<f64>,
    cluster_size: usize,
    /// The oracle's regressors for each term.
    regressors: Vec<Vec<Vec<f64>>>,
}

impl Rows {
    /// The same rows, for an oracle that does not know one `term`.
    pub fn without(&self, term: usize) -> Self {
        let mut rows = self.clone();
        rows.regressors.remove(term);
        rows
    }
}

fn pick<T: Copy>(random: &mut Xoshiro256PlusPlus, options: &[T]) -> T {
    *options.choose(random).unwrap()
}

fn standardised(values: &[f64]) -> Vec<f64> {
    let (mean, deviation) = mean_and_sd(values);
    values.iter().map(|value| (value - mean) / deviation.max(1e-9)).collect()
}

impl Form {
    fn is_of_two(self) -> bool {
        matches!(self, Self::Product | Self::Interaction)
    }
}

impl Content {
    fn value(self, latent: f64) -> f64 {
        let rank = 1.0 / (1.0 + (-1.7 * latent).exp());
        match self {
            Self::Normal => latent,
            Self::Uniform => (1000.0 * rank).round() / 10.0,
            Self::Skewed => latent.exp(),
            Self::Count => (1.0 + 0.6 * latent).exp().floor(),
            Self::Flag => f64::from(latent > 0.5),
            Self::Date => (19_000.0 + 730.0 * rank).floor(),
            Self::Labels(count, is_lopsided) => {
                (f64::from(count) * rank.powi(if is_lopsided { 3 } else { 1 })).floor()
            }
        }
    }
}

impl Truth {
    pub fn draw(seed: u64, most_rows: f64) -> Self {
        let random = &mut random(seed);
        let rows = (16.0 * (most_rows / 16.0).powf(random.random())) as usize;
        let size = pick(random, &[0, 0, 0, 0, 0, 0, 3, 20]);
        let clusters = (size > 0 && rows >= 12 * size).then(|| (size, pick(random, &[0.3, 1.0])));
        let (mut columns, mut terms) = (Vec::<(Content, f64, f64)>::new(), Vec::new());
        let closeness = pick(random, &[0.0, 0.0, 0.5, 0.9, 0.99, 0.999]);
        for column in 0..random.random_range(1..=(rows / 5).min(12)) {
            let labels =
                Content::Labels(pick(random, &[3, 4, 8, 32]).min(rows as u32 / 5), random.random());
            let numbers =
                [Content::Normal, Content::Uniform, Content::Skewed, Content::Count, Content::Flag];
            let content = if random.random_bool(0.3) { labels } else { pick(random, &numbers) };
            let content = if random.random_bool(0.04) { Content::Date } else { content };
            let correlation = if column > 0 && random.random_bool(0.6) { closeness } else { 0.0 };
            let shared = clusters.map_or(0.0, |_| pick(random, &[0.0, 0.5, 1.0]));
            let forms: &[Form] = match content {
                Content::Labels(..) => &[Form::AllDiffer, Form::AllDiffer, Form::OneStandsOut],
                Content::Flag => &[Form::Line],
                Content::Date => &[Form::Line, Form::Step, Form::Weekend],
                _ => &[
                    Form::Line,
                    Form::Line,
                    Form::Line,
                    Form::Hump,
                    Form::Wave,
                    Form::Step,
                    Form::Saturation,
                ],
            };
            let is_number = |content: Content| !matches!(content, Content::Labels(..));
            let follows_number = columns.last().is_some_and(|&(before, ..)| is_number(before));
            let has_product = is_number(content) && follows_number && random.random_bool(0.15);
            let forms = random.random_bool(0.55).then(|| pick(random, forms));
            for form in forms.into_iter().chain(has_product.then_some(Form::Product)) {
                terms.push((
                    column,
                    form,
                    pick(random, &[0.1, 0.3, 0.6, 1.0, 2.0]) * pick(random, &[-1.0, 1.0]),
                ));
            }
            if let (Content::Labels(own, _), Some(&(Content::Labels(before, _), ..))) =
                (content, columns.last())
                && 10 * own * before <= rows as u32
                && random.random_bool(0.5)
            {
                terms.push((column, Form::Interaction, pick(random, &[1.0, 2.0, 4.0])));
            }
            columns.push((content, correlation, shared));
        }
        let noises = [
            Noise::Normal,
            Noise::HeavyTails,
            Noise::Skewed,
            Noise::Counts,
            Noise::Amounts,
            Noise::Events,
        ];
        let (noise, intercept) = (pick(random, &noises), pick(random, &[-1.5, 0.0, 2.0]));
        Self {
            rows,
            columns,
            terms,
            noise,
            intercept,
            weighting: if random.random_bool(0.3) {
                pick(random, &[Weighting::Sampling, Weighting::Frequencies])
            } else {
                Weighting::None
            },
            missing: pick(random, &[0.0, 0.0, 0.0, 0.1]),
            clusters,
            seed,
        }
    }

    fn link(&self) -> Link {
        match self.noise {
            Noise::Counts | Noise::Amounts => Link::Log,
            Noise::Events => Link::Logit,
            _ => Link::Identity,
        }
    }

    /// The rows to fit, and fresh ones from new clusters.
    pub fn sample(&self) -> [Rows; 2] {
        let size = self.clusters.map_or(1, |(size, _)| size);
        let fresh_from = self.rows.next_multiple_of(size);
        let count = fresh_from + FRESH_ROWS;
        let mut draws = Draws::new(count, self.seed + (1 << 32));
        let (mut latent, mut columns) = (vec![0.0; count], Vec::new());
        for &(content, correlation, shared) in &self.columns {
            let [own, of_cluster] = [draws.normal(), draws.normal()];
            for row in 0..count {
                let new = (1.0 - shared).sqrt() * own[row] + shared.sqrt() * of_cluster[row / size];
                latent[row] =
                    correlation * latent[row] + (1.0 - correlation * correlation).sqrt() * new;
            }
            columns.push(Vec::from_iter(latent.iter().map(|&latent| content.value(latent))));
        }

        let has_missing = |content: Content| !matches!(content, Content::Labels(..));
        let is_missing = Vec::from_iter(self.columns.iter().map(|column| {
            Vec::from_iter(
                draws.uniform(1.0).iter().map(|&luck| has_missing(column.0) && luck < self.missing),
            )
        }));
        let (mut sums, mut regressors) = (vec![0.0; count], Vec::new());
        for &(column, form, deviation) in &self.terms {
            let (raw, x, of_level) =
                (&columns[column], standardised(&columns[column]), draws.normal());
            let before = standardised(&columns[column.saturating_sub(1)]);
            let cell = |row: usize| 32 * columns[column - 1][row] as usize + raw[row] as usize;
            let first = column - usize::from(form == Form::Product);
            let shape = |row: usize| match form {
                _ if is_missing[first][row] || is_missing[column][row] => 0.0,
                Form::Interaction => of_level[cell(row)],
                Form::Weekend => f64::from([2.0, 3.0].contains(&(raw[row] % 7.0))),
                Form::Line => x[row],
                Form::Hump => (-x[row] * x[row]).exp(),
                Form::Wave => (2.0 * x[row]).sin(),
                Form::Step => f64::from(x[row] > 0.3),
                Form::Saturation => (2.0 * x[row]).tanh(),
                Form::AllDiffer => of_level[raw[row] as usize],
                Form::OneStandsOut => f64::from(raw[row] == 1.0),
                Form::Product => x[row] * before[row],
            };
            let shape = standardised(&Vec::from_iter((0..count).map(shape)));
            // Under a link, a long tail would leave a few rows with all the variance.
            let scale = match self.link() {
                Link::Log => {
                    deviation
                        * (0.4_f64).min(1.5 / shape.iter().fold(1e-9, |a: f64, b| a.max(b.abs())))
                }
                _ => deviation,
            };
            sums.iter_mut().zip(&shape).for_each(|(sum, shape)| *sum += scale * shape);
            regressors.push(match (form, self.columns[column].0) {
                (Form::AllDiffer, Content::Labels(levels, _)) => (1..levels)
                    .map(|level| raw.iter().map(|&x| f64::from(x == f64::from(level))).collect())
                    .collect(),
                (Form::Interaction, _) => {
                    let cells = std::collections::BTreeSet::from_iter((0..count).map(cell));
                    let indicator =
                        |own: usize| (0..count).map(|row| f64::from(cell(row) == own)).collect();
                    cells.into_iter().skip(1).map(indicator).collect()
                }
                _ => vec![shape],
            });
        }

        let (of_cluster, luck, weights) = (draws.normal(), draws.normal(), draws.normal());
        let spread = self.clusters.map_or(0.0, |(_, spread)| spread)
            * if self.link() == Link::Log { 0.4 } else { 1.0 };
        let random = &mut draws.random;
        let value = |row: usize| {
            let sum = self.intercept + sums[row] + spread * of_cluster[row / size];
            match self.noise {
                Noise::Normal => sum + luck[row],
                Noise::HeavyTails => sum + 0.7 * StudentT::new(4.0).unwrap().sample(random),
                Noise::Skewed => sum + (0.7 * luck[row]).exp(),
                Noise::Counts => Poisson::new(sum.exp()).unwrap().sample(random),
                Noise::Amounts => sum.exp() * Gamma::new(4.0, 0.25).unwrap().sample(random),
                Noise::Events => f64::from(random.random_bool(1.0 / (1.0 + (-sum).exp()))),
            }
        };
        let values = Vec::from_iter((0..count).map(value));
        let weights = Vec::from_iter(weights.iter().map(|z| match self.weighting {
            Weighting::None => 1.0,
            Weighting::Sampling => (0.7 * z).exp(),
            Weighting::Frequencies => (0.7 * z).exp().ceil(),
        }));
        [0..self.rows, fresh_from..count].map(|rows| {
            let add = |mut offer: Offer, (at, column): (usize, &Vec<f64>)| {
                let name = format!("c{at}");
                let values = Vec::from_iter(
                    rows.clone().map(|row| (!is_missing[at][row]).then_some(column[row])),
                );
                offer.table = match self.columns[at].0 {
                    Content::Labels(..) => return offer.labels(&name, &column[rows.clone()]),
                    Content::Date => offer
                        .table
                        .with_dates(&name, values.iter().map(|day| day.map(|day| day as i32))),
                    _ => offer.table.with_numbers(&name, &values),
                }
                .unwrap();
                offer.names.push(name);
                offer
            };
            let of_term =
                |term: &Vec<Vec<f64>>| term.iter().map(|x| x[rows.clone()].to_vec()).collect();
            Rows {
                offer: columns.iter().enumerate().fold(Offer::default(), add),
                values: values[rows.clone()].to_vec(),
                weights: weights[rows.clone()].to_vec(),
                cluster_size: size,
                regressors: regressors.iter().map(of_term).collect(),
            }
        })
    }

    pub fn explain(&self, rows: &Rows) -> Explanation {
        let clusters =
            Partition::from_labels((0..self.rows).map(|row| row / rows.cluster_size)).unwrap();
        let response = Response::new(&rows.values);
        let response = match self.weighting {
            Weighting::None => response,
            Weighting::Sampling => response.sampling_weights(&rows.weights),
            Weighting::Frequencies => response.frequencies(&rows.weights),
        };
        rows.offer.explain(if self.clusters.is_some() {
            response.clusters(&clusters)
        } else {
            response
        })
    }

    /// The names of each term's columns.
    pub fn term_columns(&self) -> Vec<Vec<String>> {
        let names = |&(column, form, _): &(usize, Form, f64)| {
            (column - usize::from(form.is_of_two())..=column).map(|at| format!("c{at}")).collect()
        };
        self.terms.iter().map(names).collect()
    }

    /// The columns that have no effect, and go with no other column.
    pub fn useless_columns(&self) -> Vec<String> {
        let is_alone =
            |&at: &usize| self.columns[at..].iter().take(2).all(|column| column.1 == 0.0);
        let alone = (0..self.columns.len()).filter(is_alone).map(|at| format!("c{at}"));
        alone.filter(|name| !self.term_columns().concat().contains(name)).collect()
    }

    /// Whether another column is all but the same as one of the term's, and so may stand in for it.
    pub fn has_twin(&self, term: usize) -> bool {
        let (column, form, _) = self.terms[term];
        let first = column - usize::from(form.is_of_two());
        self.columns[first..self.columns.len().min(column + 2)].iter().any(|column| column.1 >= 0.9)
    }

    /// A generalised linear model on the true terms: its guesses for the `fresh` rows, and each term's
    /// z, by the larger of the model's variance and the sandwich.
    pub fn oracle(&self, rows: &Rows, fresh: &Rows) -> (Vec<f64>, Vec<f64>) {
        let design = |rows: &Rows| {
            let all = rows.regressors.concat();
            DMatrix::from_fn(rows.values.len(), all.len() + 1, |row, at| {
                all.get(at).map_or(1.0, |x| x[row])
            })
        };
        // The mean, its slope, and the variance that goes with it.
        let at = |sum: f64| match (self.noise, sum.clamp(-20.0, 20.0).exp()) {
            (Noise::Counts, mean) => [mean; 3],
            (Noise::Amounts, mean) => [mean, mean, mean * mean],
            (Noise::Events, odds) => {
                [odds / (1.0 + odds), odds / (1.0 + odds).powi(2), odds / (1.0 + odds).powi(2)]
            }
            _ => [sum, 1.0, 1.0],
        };
        let (x, count) = (design(rows), rows.values.len());
        let (mut slopes, mut scores) = (DVector::zeros(x.ncols()), DVector::zeros(count));
        let (mut inverse, mut noise) = (DMatrix::zeros(0, 0), 0.0);
        for _ in 0..if self.link() == Link::Identity { 2 } else { 12 } {
            let (sums, mut weighted) = (&x * &slopes, x.transpose());
            noise = 0.0;
            for row in 0..count {
                let ([mean, slope, variance], weight) = (at(sums[row]), rows.weights[row]);
                weighted.column_mut(row).scale_mut(weight * slope * slope / variance);
                scores[row] = weight * (rows.values[row] - mean) * slope / variance;
                noise += weight * (rows.values[row] - mean).powi(2)
                    / variance
                    / (count as f64 - x.ncols() as f64).max(1.0);
            }
            // A faint ridge holds the labels that have no rows, and classes that can be told apart.
            inverse = (weighted * &x + DMatrix::identity(x.ncols(), x.ncols()) * 1e-2)
                .try_inverse()
                .unwrap();
            let step = &inverse * (x.tr_mul(&scores) - &slopes * 1e-2);
            slopes +=
                &step / if self.link() == Link::Identity { 1.0 } else { step.amax().max(1.0) };
        }
        let mut by_cluster = DMatrix::zeros(x.ncols(), count.div_ceil(rows.cluster_size));
        (0..count).for_each(|row| {
            by_cluster.column_mut(row / rows.cluster_size).axpy(
                scores[row],
                &x.row(row).transpose(),
                1.0,
            )
        });
        let sandwich = &inverse * (&by_cluster * by_cluster.transpose()) * &inverse;
        let mut first = 0;
        let z = |term: &Vec<Vec<f64>>| {
            let (start, size) = (first, term.len());
            first += size;
            let wald = |covariance: DMatrix<f64>| {
                let own = slopes.rows(start, size);
                let block = covariance.view((start, start), (size, size)).into_owned();
                block.try_inverse().map_or(0.0, |precision| own.dot(&(precision * own)).max(0.0))
            };
            let floor = if self.noise == Noise::Events { 1.0 } else { 0.0 };
            let squares = wald(&inverse * f64::max(noise, floor)).min(wald(sandwich.clone()));
            // Fisher's approximation puts a χ² of several degrees of freedom on the scale of z.
            if size == 1 { squares.sqrt() } else { squares.sqrt() - (size as f64 - 1.0).sqrt() }
        };
        let z = rows.regressors.iter().map(z).collect();
        ((design(fresh) * &slopes).iter().map(|&sum| at(sum)[0]).collect(), z)
    }
}
