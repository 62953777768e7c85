//! The stored form of a model: its scatter, its settings and its solution.
//!
//! Loading solves nothing, so no change to the solver can change a stored model's predictions.

use nalgebra::{DMatrix, DVector};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::scatter::LoadedScatter;
use super::{columns_of, format_1, from_columns, with_priors_and_costs};
use crate::base::error::Error;
use crate::base::stored::{Stored, load};
use crate::lda::model::Lda;
use crate::lda::scatter::Scatter;
use crate::lda::scatter::within::inner_products;
use crate::lda::solve::shrinkage::Shrinkage;
use crate::lda::solve::whitening::{ALLOWANCE_BOUND, Diagnosis};
use crate::lda::solve::{Solution, eigenvalues_of};

/// The model's own fields are those of format 2: formats 3 and 4 changed only the scatter. From format 5
/// on, the axis of two classes may point towards either, and so records which is positive. Until then it
/// pointed towards the later one, so those models load as they are.
const VERSION: u32 = 5;

#[derive(Serialize, Deserialize)]
struct StoredLda<S> {
    #[serde(skip_deserializing)]
    version: u32,
    shrinkage: Shrinkage,
    priors: Vec<f64>,
    costs: Option<[f64; 2]>,
    cutoff: Option<f64>,
    calibration: f64,
    allowance: f64,
    /// For each axis, one weight a feature.
    axes: Vec<Vec<f64>>,
    /// For each axis, one coordinate a class.
    centres: Vec<Vec<f64>>,
    diagnosis: StoredDiagnosis,
    scatter: S,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Diagnosis")]
struct StoredDiagnosis {
    rank: usize,
    shrinkage: f64,
    constant: Vec<usize>,
    dependent: Vec<usize>,
    separators: Vec<usize>,
}

impl<L: Serialize> Serialize for Lda<L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Diagnosis { rank, shrinkage, constant, dependent, separators } =
            self.solution.diagnosis.clone();
        let stored = StoredLda {
            version: VERSION,
            shrinkage: self.shrinkage,
            priors: self.priors.clone(),
            costs: self.costs,
            cutoff: self.set_cutoff,
            calibration: self.calibration(),
            allowance: self.solution.allowance,
            axes: columns_of(self.axes()),
            centres: columns_of(&self.centres()),
            diagnosis: StoredDiagnosis { rank, shrinkage, constant, dependent, separators },
            scatter: &self.scatter,
        };
        stored.serialize(serializer)
    }
}

impl<'de, L: Ord + Clone + Deserialize<'de>> Deserialize<'de> for Lda<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer)
    }
}

impl<'de, L: Ord + Clone + Deserialize<'de>> Stored<'de> for Lda<L> {
    const NAME: &'static str = "StoredLda";
    const VERSION: u32 = VERSION;
    const FIELDS: &'static [&'static str] = &[
        "version",
        "shrinkage",
        "priors",
        "costs",
        "cutoff",
        "calibration",
        "allowance",
        "axes",
        "centres",
        "diagnosis",
        "scatter",
    ];

    fn from_fields<D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let model = match version {
            1 => format_1::UnsolvedLda::deserialize(fields)?.migrate(),
            _ => StoredLda::deserialize(fields)?.validate(),
        };
        model.map_err(D::Error::custom)
    }
}

impl<L: Ord + Clone> StoredLda<LoadedScatter<L>> {
    fn validate(self) -> Result<Lda<L>, Error> {
        let Self { shrinkage, calibration, allowance, .. } = self;
        let LoadedScatter { scatter, positions } = self.scatter;
        let damaged = |part: &str| Error::invalid("stored model", format!("{part} is damaged"));
        if !positions.is_sorted() {
            let reason = "its classes were sorted as labels of another type are";
            return Err(Error::invalid("stored model", reason));
        }
        shrinkage.validate()?;
        let size = scatter.feature_count();
        let classes = scatter.classes.len();
        let diagnosis = self.diagnosis.validate(size).ok_or_else(|| damaged("the diagnosis"))?;
        if !(calibration.is_normal()
            && calibration > 0.0
            && (0.0..ALLOWANCE_BOUND).contains(&allowance))
        {
            return Err(damaged("the calibration"));
        }
        let is_count = |count: usize| (1..classes).contains(&count) && count == self.centres.len();
        let axes = from_columns(&self.axes, size).filter(|axes| is_count(axes.ncols()));
        let axes = axes.ok_or_else(|| damaged("the list of axes"))?;
        let centres = from_columns(&self.centres, classes).map(|centres| centres.transpose());
        let centres = centres.filter(|centres| are_centres(&scatter, &axes, centres));
        let centres = centres.ok_or_else(|| damaged("an axis or a class's coordinate on it"))?;

        let mean = scatter.centred_means().0;
        let eigenvalues = eigenvalues_of(&centres, &scatter.counts());
        if !(eigenvalues[0] > 0.0 && eigenvalues.iter().sum::<f64>().is_finite()) {
            return Err(damaged("the leading axis"));
        }
        let solution =
            Solution { mean, axes, centres, eigenvalues, calibration, allowance, diagnosis };
        let model =
            Lda { set_cutoff: self.cutoff, ..Lda::from_solution(scatter, shrinkage, solution) };
        with_priors_and_costs(model, self.priors, self.costs)
    }
}

impl StoredDiagnosis {
    fn validate(self, size: usize) -> Option<Diagnosis> {
        let Self { rank, shrinkage, constant, dependent, separators } = self;
        let is_list = |features: &Vec<usize>| {
            features.is_sorted_by(|a, b| a < b) && features.iter().all(|&feature| feature < size)
        };
        let is_sound = rank <= size
            && (0.0..=1.0).contains(&shrinkage)
            && [&constant, &dependent, &separators].into_iter().all(is_list);
        is_sound.then_some(Diagnosis { rank, shrinkage, constant, dependent, separators })
    }
}

/// Whether `centres` are the class means on the `axes`, but for rounding.
fn are_centres<L>(scatter: &Scatter<L>, axes: &DMatrix<f64>, centres: &DMatrix<f64>) -> bool {
    let (mean, deviations) = scatter.centred_means();
    // Text formats may move each part of a mean by its last bit.
    let size = |at: usize, _| {
        let parts = scatter.classes.values().map(|class| class.offset[at].abs());
        let largest = parts.fold(mean[at].abs(), f64::max);
        1e-9 * deviations.row(at).amax() + 8.0 * f64::EPSILON * largest
    };
    let slack = axes.abs().tr_mul(&DVector::from_fn(mean.len(), size));
    let errors = inner_products(axes, &deviations) - centres;
    slack.iter().zip(0..).all(|(&slack, axis)| {
        slack.is_finite() && errors.row(axis).iter().all(|error| error.abs() <= slack)
    })
}
