//! A table's rows once they are encoded. A character stays one code a row, however many its features.

use std::ops::Range;

use crate::base::gram::PanelRow;
use crate::input::codes::{Codes, wide, with_codes};
use crate::input::copies::key_of;
use crate::input::shared::SharedValues;

/// With this many features to a column, adding up the entries that are not 0 is quicker than
/// multiplying whole rows with vector instructions.
const SPARSE_WIDTH: usize = 4;

/// The values of a run of features.
#[derive(Clone, Debug)]
pub(crate) enum FeatureRun {
    /// One feature.
    Numbers(SharedValues),
    /// Which of the run's features is 1 in each row. The last code stands for none.
    Indicators(Codes),
}

impl FeatureRun {
    pub(super) fn width(&self) -> usize {
        match self {
            Self::Numbers(_) => 1,
            Self::Indicators(codes) => codes.levels - 1,
        }
    }
}

/// One feature of a row, and its value.
pub(crate) type SparseEntry = (usize, f64);

/// All the features of a table's rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct EncodedRows {
    pub(super) row_count: usize,
    /// Each run with its first feature. None is empty.
    runs: Vec<(usize, FeatureRun)>,
    /// For each feature, the position of its run.
    run_of: Vec<u32>,
}

impl EncodedRows {
    pub(super) fn new(row_count: usize, runs: impl IntoIterator<Item = FeatureRun>) -> Self {
        let mut rows = Self { row_count, ..Self::default() };
        for cells in runs.into_iter().filter(|cells| cells.width() > 0) {
            let first = rows.run_of.len();
            rows.run_of.resize(first + cells.width(), rows.runs.len() as u32);
            rows.runs.push((first, cells));
        }
        rows
    }

    /// The number of runs, and so of each row's [entries](Self::entries).
    pub(crate) fn run_count(&self) -> usize {
        self.runs.len()
    }

    pub(super) fn is_sparse(&self) -> bool {
        self.run_of.len() >= SPARSE_WIDTH * self.runs.len()
    }

    pub(crate) fn is_indicator(&self, feature: usize) -> bool {
        matches!(self.runs[self.run_of[feature] as usize].1, FeatureRun::Indicators(_))
    }

    /// Each feature that is a number, with its values.
    pub(crate) fn numbers(&self) -> impl Iterator<Item = (usize, &[f64])> {
        self.runs.iter().filter_map(|(feature, cells)| match cells {
            FeatureRun::Numbers(values) => Some((*feature, &values[..])),
            FeatureRun::Indicators(_) => None,
        })
    }

    /// The `rows` in sparse form, one after another, with one entry for each run. A number comes as
    /// `number(row, feature, value)`. A row in a baseline has the run's first feature, with the value 0.
    pub(crate) fn entries(
        &self,
        rows: Range<usize>,
        number: impl Fn(usize, usize, f64) -> f64,
    ) -> Vec<SparseEntry> {
        let mut entries = vec![(0, 0.0); rows.len() * self.runs.len()];
        for (run, &(first, ref cells)) in self.runs.iter().enumerate() {
            let places = entries.chunks_exact_mut(self.runs.len()).map(|row| &mut row[run]);
            let places = places.zip(rows.clone());
            let width = cells.width();
            match cells {
                FeatureRun::Numbers(values) => {
                    for (entry, row) in places {
                        *entry = (first, number(row, first, values[row]));
                    }
                }
                FeatureRun::Indicators(codes) => {
                    with_codes!(codes, codes => for (entry, row) in places {
                        let code = codes[row] as usize;
                        *entry = if code < width { (first + code, 1.0) } else { (first, 0.0) };
                    })
                }
            }
        }
        entries
    }

    /// Adds each of the `rows` times the `weights` to its entry of `sums`, from left to right. Numbers are
    /// measured from any `origin`, but indicators stay 0 or 1, so that a factor takes one look-up.
    #[inline(always)]
    pub(crate) fn add_weighted(
        &self,
        rows: Range<usize>,
        weights: &[f64],
        origin: Option<&[f64]>,
        sums: &mut [f64],
    ) {
        for (first, cells) in &self.runs {
            let weights = &weights[*first..][..cells.width()];
            match cells {
                FeatureRun::Numbers(values) => {
                    let weight = weights[0];
                    let origin = origin.map_or(0.0, |origin| origin[*first]);
                    for (sum, value) in sums.iter_mut().zip(&values[rows.clone()]) {
                        *sum += weight * (value - origin);
                    }
                }
                FeatureRun::Indicators(codes) => add_looked_up(codes, rows.clone(), weights, sums),
            }
        }
    }

    /// Fills one `lane` of the `lines` with a feature of the rows from `first_row` on.
    pub(super) fn read(
        &self,
        first_row: usize,
        feature: usize,
        lines: &mut [PanelRow],
        lane: usize,
    ) {
        let (first, cells) = &self.runs[self.run_of[feature] as usize];
        let places = lines.iter_mut().map(|line| &mut line.0[lane]);
        match cells {
            FeatureRun::Numbers(values) => {
                for (place, &value) in places.zip(&values[first_row..]) {
                    *place = value;
                }
            }
            FeatureRun::Indicators(codes) => {
                with_codes!(codes, codes => for (place, &code) in places.zip(&codes[first_row..]) {
                    *place = f64::from(code as usize == feature - first);
                })
            }
        }
    }

    /// What tells a row's cell in one run from the others.
    pub(super) fn key(&self, row: usize, run: usize) -> u64 {
        match &self.runs[run].1 {
            FeatureRun::Numbers(values) => key_of(values[row]),
            FeatureRun::Indicators(codes) => codes.get(row) as u64,
        }
    }

    pub(super) fn of_rows(&self, rows: &[usize]) -> Self {
        let gather = |(_, cells): &(usize, FeatureRun)| match cells {
            FeatureRun::Numbers(values) => FeatureRun::Numbers(SharedValues::from(
                rows.iter().map(|&row| values[row]).collect::<Vec<_>>(),
            )),
            FeatureRun::Indicators(all) => FeatureRun::Indicators(with_codes!(all, codes => {
                Codes::new(rows.iter().map(|&row| wide(codes[row])), all.levels)
            })),
        };
        Self::new(rows.len(), self.runs.iter().map(gather))
    }

    /// The runs that hold these `features`, which are sorted and make up whole runs.
    pub(super) fn of_features(&self, features: &[usize]) -> Self {
        let kept = self.runs.iter().filter(|(first, _)| features.binary_search(first).is_ok());
        Self::new(self.row_count, kept.map(|(_, cells)| cells.clone()))
    }
}

/// Adds the weight of each row's indicator, if it has one. This is kept apart from the vector code, where
/// it would compile to gather instructions, which are slower than plain loads.
#[inline(never)]
fn add_looked_up(codes: &Codes, rows: Range<usize>, weights: &[f64], sums: &mut [f64]) {
    with_codes!(codes, codes => for (sum, &code) in sums.iter_mut().zip(&codes[rows]) {
        *sum += weights.get(code as usize).unwrap_or(&0.0);
    })
}
