//! A scatter in other features, each a combination of its own: some of its columns, or another
//! table's encoding of them.

use std::collections::BTreeMap;

use super::Scatter;
use super::class_mean::ClassMean;
use super::clustering::Clustering;
use crate::base::error::{Error, Result};
use crate::lda::input::cells::SparseEntry;
use crate::lda::input::encoding::{Encoding, Indicators};
use crate::lda::input::schema::Schema;

/// A new feature: a constant, plus multiples of old features.
#[derive(Clone, Default)]
struct Combination {
    constant: f64,
    terms: Vec<SparseEntry>,
}

impl Combination {
    fn of(terms: impl IntoIterator<Item = SparseEntry>) -> Self {
        Self { constant: 0.0, terms: terms.into_iter().collect() }
    }

    /// The sum of the terms, for old features with these `values`.
    fn at(&self, values: &[f64]) -> f64 {
        self.terms.iter().map(|&(feature, multiple)| multiple * values[feature]).sum()
    }
}

impl<L: Ord> Scatter<L> {
    /// The scatter of some of the `columns`.
    pub(crate) fn of_columns(&self, columns: &[usize]) -> Self
    where
        L: Clone,
    {
        let (schema, features) = self.schema.of_columns(columns);
        let clustering = self.clustering.as_ref().map(|all| Clustering {
            of_features: features.iter().map(|&at| all.of_features[at]).collect(),
            ..*all
        });
        let combinations =
            Vec::from_iter(features.into_iter().map(|at| Combination::of([(at, 1.0)])));
        Self { clustering, ..self.recoded(self.classes.clone(), schema, &combinations) }
    }

    /// The scatter that these rows would have given under the encodings of `schema`.
    pub(super) fn encoded_as(mut self, schema: &Schema) -> Result<Self> {
        let combinations = translate(&self.schema, schema)?;
        let classes = std::mem::take(&mut self.classes);
        Ok(self.recoded(classes, schema.clone(), &combinations))
    }

    /// This scatter, whose `classes` are passed apart, in the new `features`.
    fn recoded(
        &self,
        mut classes: BTreeMap<L, ClassMean>,
        schema: Schema,
        features: &[Combination],
    ) -> Self {
        for mean in classes.values_mut() {
            mean.anchor = features.iter().map(|new| new.constant + new.at(&mean.anchor)).collect();
            mean.offset = features.iter().map(|new| new.at(&mean.offset)).collect();
        }
        let epsilon = |new: &Combination| {
            new.terms.iter().map(|term| self.epsilons[term.0]).fold(f64::EPSILON, f64::max)
        };
        let within =
            self.within.combined(&Vec::from_iter(features.iter().map(|new| &new.terms[..])));
        let epsilons = features.iter().map(epsilon).collect();
        Self {
            cluster_count: self.cluster_count,
            ..Self::from_parts(classes, within, schema, epsilons, self.mean_error)
        }
    }
}

/// Each feature of `new` in terms of those of `old`. Both come from tables.
fn translate(old: &Schema, new: &Schema) -> Result<Vec<Combination>> {
    let columns = old.columns();
    let mut combinations = Vec::new();
    let mismatch =
        |name: &str| Error::invalid("features", format!("the scatters differ in `{name}`"));
    if let Some(odd) = old
        .encodings
        .iter()
        .find(|own| new.encodings.iter().all(|other| other.name() != own.name()))
    {
        return Err(mismatch(odd.name()));
    }
    for encoding in new.encodings.iter() {
        let at = old.encodings.iter().position(|own| own.name() == encoding.name());
        let at = at.ok_or_else(|| mismatch(encoding.name()))?;
        let first = columns[at].start;
        match (&old.encodings[at], encoding) {
            (
                &Encoding::Number { fill: old_fill, has_indicator, .. },
                Encoding::Number { fill, .. },
            ) => {
                let if_missing = |multiple: f64| has_indicator.then_some((first + 1, multiple));
                let both = [
                    Combination::of([(first, 1.0)].into_iter().chain(if_missing(fill - old_fill))),
                    Combination::of(if_missing(1.0)),
                ];
                combinations.extend(both.into_iter().take(encoding.width()));
            }
            (Encoding::Character(old), Encoding::Character(new)) => {
                let translated = translate_levels(old, first, new)?;
                combinations.extend(translated.ok_or_else(|| {
                    let reason = format!(
                        "one scatter pooled levels of `{}` that the other keeps apart",
                        encoding.name()
                    );
                    Error::invalid("features", reason)
                })?);
            }
            _ => return Err(mismatch(encoding.name())),
        }
    }
    Ok(combinations)
}

/// The indicators of `new` in terms of the `old` ones, which start at the feature `first`.
/// `None` if `new` parts levels that `old` does not.
fn translate_levels(
    old: &Indicators,
    first: usize,
    new: &Indicators,
) -> Result<Option<Vec<Combination>>> {
    let new_features = new.admit(&old.levels.character(0..old.features.len() as u32))?;
    // For each old feature, and last for the baseline, the new feature of its levels.
    let mut targets = vec![None; old.width() + 1];
    for (own, target) in old.features.iter().zip(new_features) {
        if *targets[own.map_or(old.width(), |own| own as usize)].get_or_insert(target) != target {
            return Ok(None);
        }
    }
    let of_baseline = targets.pop().flatten().flatten();
    let combination = |feature: u32| {
        // The baseline's indicator is 1 less all the others.
        let constant = f64::from(of_baseline == Some(feature));
        let multiples =
            targets.iter().map(|&target| f64::from(target == Some(Some(feature))) - constant);
        Combination {
            constant,
            terms: (first..).zip(multiples).filter(|term| term.1 != 0.0).collect(),
        }
    };
    Ok(Some((0..new.width() as u32).map(combination).collect()))
}
