//! The stored forms of a scatter's features, and of the choice among them.

use serde::{Deserialize, Serialize};

use crate::input::levels::Levels;
use crate::input::meaning::LabelKind;
use crate::lda::input::encoding::{Encoding, Indicators};
use crate::lda::input::features::MOST_FEATURES;
use crate::lda::input::schema::{ColumnChoice, Schema};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Encoding")]
pub(super) enum StoredEncoding {
    Number { name: String, fill: f64, has_indicator: bool },
    Character(Box<StoredIndicators>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Indicators")]
pub(super) struct StoredIndicators {
    levels: Levels,
    features: Vec<Option<u32>>,
    baseline: Option<u32>,
    others: Option<u32>,
}

impl StoredEncoding {
    pub(super) fn all_of(schema: &Schema) -> Vec<Self> {
        let stored = |encoding| match encoding {
            Encoding::Number { name, fill, has_indicator } => {
                Self::Number { name, fill, has_indicator }
            }
            Encoding::Character(indicators) => {
                let Indicators { levels, features, baseline, others } = *indicators;
                Self::Character(StoredIndicators { levels, features, baseline, others }.into())
            }
        };
        schema.encodings.iter().cloned().map(stored).collect()
    }

    fn validate(self) -> Option<Encoding> {
        match self {
            Self::Number { name, fill, has_indicator } => {
                fill.is_finite().then_some(Encoding::Number { name, fill, has_indicator })
            }
            Self::Character(indicators) => {
                let StoredIndicators { levels, features, baseline, others } = *indicators;
                let is_sound = !features.is_empty()
                    && features.len() == levels.labels().len()
                    && baseline.is_none_or(|level| features.get(level as usize) == Some(&None))
                    && (others.is_none() || features.contains(&others));
                is_sound.then(|| {
                    Encoding::Character(Indicators { levels, features, baseline, others }.into())
                })
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredChoice {
    most: usize,
    /// The candidates' number of features, their names and their encodings.
    count: usize,
    names: Option<Vec<String>>,
    encodings: Vec<StoredEncoding>,
    columns: Vec<usize>,
}

impl From<&ColumnChoice> for StoredChoice {
    fn from(ColumnChoice { most, candidates, columns }: &ColumnChoice) -> Self {
        let names = candidates.names.as_deref().map(<[_]>::to_vec);
        let encodings = StoredEncoding::all_of(candidates);
        Self { most: *most, count: candidates.count, names, encodings, columns: columns.clone() }
    }
}

impl StoredChoice {
    /// The choice, if it gives the `chosen` features.
    pub(super) fn validate(self, chosen: &Schema) -> Option<ColumnChoice> {
        let Self { most, count, names, encodings, columns } = self;
        let candidates =
            sound_schema(count, names, encodings).filter(|_| count as f64 <= MOST_FEATURES)?;
        let is_sound = columns.len() <= most
            && columns.is_sorted_by(|a, b| a < b)
            && *columns.last()? < candidates.columns().len()
            && candidates.of_columns(&columns).0 == *chosen;
        is_sound.then_some(ColumnChoice { most, candidates, columns })
    }
}

/// The schema of `count` features, if the names and the encodings fit them.
pub(super) fn sound_schema(
    count: usize,
    names: Option<Vec<String>>,
    encodings: Vec<StoredEncoding>,
) -> Option<Schema> {
    let encodings: Vec<_> =
        encodings.into_iter().map(StoredEncoding::validate).collect::<Option<_>>()?;
    let is_whole = names.is_some() && encodings.iter().map(Encoding::width).sum::<usize>() == count;
    let fits = names.as_ref().is_none_or(|names| names.len() == count)
        && (encodings.is_empty() || is_whole);
    fits.then(|| Schema { count, names: names.map(Into::into), encodings: encodings.into() })
}

/// A character of formats 2 and 3, which has a feature for every level.
#[derive(Deserialize)]
pub(super) struct AllLevels {
    character: String,
    /// The position of the first level's feature. The others follow it.
    first: usize,
    levels: Vec<String>,
}

/// The encodings that give such `characters` and the other features of `schema`, if they fit it.
///
/// Those formats refused missing values and new labels. A missing number now takes its feature's entry of
/// `means`, and a new label counts as the commonest level.
pub(super) fn encodings_of(
    characters: Vec<AllLevels>,
    schema: &Schema,
    means: &[f64],
) -> Option<Vec<Encoding>> {
    if characters.is_empty() {
        // Nothing tells a table of numbers from a named matrix.
        return Some(Vec::new());
    }
    let names = schema.names.as_ref()?;
    let mut encodings = Vec::new();
    let mut end = 0;
    let number = |at: usize| {
        let fill = Some(means[at]).filter(|mean| mean.is_finite())?;
        Some(Encoding::Number { name: names[at].clone(), fill, has_indicator: false })
    };
    for AllLevels { character, first, levels } in characters {
        let shares = means.get(first..).filter(|_| first >= end)?.get(..levels.len())?;
        encodings.extend((end..first).map(number));
        end = first + levels.len();
        let others =
            Some((0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b]))? as u32);
        let features = (0..levels.len() as u32).map(Some).collect();
        let levels =
            Levels::new(character, LabelKind::Text, levels.into_iter().map(Some).collect()).ok()?;
        encodings.push(Some(Encoding::Character(Box::new(Indicators {
            levels,
            features,
            baseline: None,
            others,
        }))));
    }
    encodings.into_iter().chain((end..schema.count).map(number)).collect()
}
