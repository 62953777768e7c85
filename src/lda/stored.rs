//! The stored forms of a scatter and a model.
//!
//! A model is stored as its scatter and settings, and solved again on loading, so that no
//! file can hold axes that disagree with its data.

use nalgebra::DMatrix;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Lda;
use super::options::{Shrinkage, check_positive};
use super::scatter::{Centre, Scatter, check_covariances};
use crate::base::stored::Version;
use crate::error::Error;
use crate::input::response::MOST_FREQUENCY;

#[derive(Serialize, Deserialize)]
struct StoredScatter<L, C> {
    version: Version,
    names: Option<Vec<String>>,
    epsilons: Vec<f64>,
    mean_error: f64,
    classes: Vec<(L, C)>,
    /// The lower triangle, row after row.
    within: Vec<Vec<f64>>,
}

#[derive(Serialize, Deserialize)]
struct StoredLda<S> {
    version: Version,
    shrinkage: Shrinkage,
    priors: Vec<f64>,
    costs: Option<[f64; 2]>,
    scatter: S,
}

impl<L: Serialize> Serialize for Scatter<L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let row = |row: usize| (0..=row).map(|column| self.within[(row, column)]).collect();
        let stored = StoredScatter {
            version: Version,
            names: self.names.clone(),
            epsilons: self.epsilons.clone(),
            mean_error: self.mean_error,
            classes: self.classes.iter().collect(),
            within: (0..self.feature_count()).map(row).collect(),
        };
        stored.serialize(serializer)
    }
}

impl<'de, L: Ord + Deserialize<'de>> Deserialize<'de> for Scatter<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        StoredScatter::deserialize(deserializer)?.validate().map_err(D::Error::custom)
    }
}

impl<L: Ord> StoredScatter<L, Centre> {
    fn validate(self) -> Result<Scatter<L>, Error> {
        let Self { names, epsilons, mean_error, classes, within, .. } = self;
        let damaged =
            |part: &str| Err(Error::invalid("stored scatter", format!("{part} is damaged")));
        let size = within.len();
        if let Some(row) = (0..size).find(|&row| within[row].len() != row + 1) {
            return damaged(&format!("row {row} of the matrix"));
        }
        let is_precision = |error: &f64| (0.0..=f64::from(f32::EPSILON)).contains(error);
        if epsilons.len() != size || !epsilons.iter().chain([&mean_error]).all(is_precision) {
            return damaged("the record of precision");
        }
        if names.as_ref().is_some_and(|names| names.len() != size)
            || (size == 0) != classes.is_empty()
        {
            return damaged("the list of features");
        }
        let within =
            DMatrix::from_fn(size, size, |row, column| within[row.max(column)][row.min(column)]);
        let mut scatter = Scatter { within, names, epsilons, mean_error, ..Scatter::new() };
        for (index, (label, centre)) in classes.into_iter().enumerate() {
            let room = MOST_FREQUENCY - scatter.row_count as f64;
            let is_counted = centre.count.fract() == 0.0 && (1.0..=room).contains(&centre.count);
            let is_mean =
                |part: &Vec<f64>| part.len() == size && part.iter().all(|value| value.is_finite());
            let count = centre.count as u64;
            let is_sound = is_counted && is_mean(&centre.anchor) && is_mean(&centre.offset);
            if !is_sound || scatter.classes.insert(label, centre).is_some() {
                return damaged(&format!("class {index}"));
            }
            scatter.row_count += count;
        }
        if size > 0 {
            check_covariances(&scatter.within, scatter.degrees_of_freedom() > 0.0)?;
        }
        Ok(scatter)
    }
}

impl<L: Serialize> Serialize for Lda<L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { shrinkage, costs, .. } = *self;
        let priors = self.priors.clone();
        StoredLda { version: Version, shrinkage, priors, costs, scatter: &self.scatter }
            .serialize(serializer)
    }
}

impl<'de, L: Ord + Clone + Deserialize<'de>> Deserialize<'de> for Lda<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        StoredLda::deserialize(deserializer)?.validate().map_err(D::Error::custom)
    }
}

impl<L: Ord + Clone> StoredLda<Scatter<L>> {
    fn validate(self) -> Result<Lda<L>, Error> {
        let Self { shrinkage, priors, costs, scatter, .. } = self;
        let model = Lda::from_scatter(scatter, shrinkage)?;
        check_positive("stored priors", &priors, model.classes.len())?;
        if (priors.iter().sum::<f64>() - 1.0).abs() > 1e-9 {
            return Err(Error::invalid("stored priors", "they do not add up to 1"));
        }
        costs
            .map(|costs| check_positive("stored costs", &costs, model.classes.len()))
            .transpose()?;
        Ok(Lda { priors, costs, ..model })
    }
}
