//! The stored form of a scatter.

use std::collections::BTreeMap;
use std::sync::Arc;

use nalgebra::DMatrix;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::schema::{AllLevels, StoredChoice, StoredEncoding, encodings_of, sound_schema};
use super::{columns_of, from_columns, is_finite_list};
use crate::base::error::Error;
use crate::base::real::HALF_EPSILON;
use crate::base::stored::{Stored, load};
use crate::input::observations::MOST_FREQUENCY;

use crate::lda::scatter::Scatter;
use crate::lda::scatter::class_mean::ClassMean;
use crate::lda::scatter::clustering::Clustering;
use crate::lda::scatter::summary::{LEAST_DATABASE_ERROR, check_covariances};
use crate::lda::scatter::within::Within;

/// Format 3 added the number of clusters, and 4 a table's encodings, the choice of columns and the
/// correlation within clusters.
const VERSION: u32 = 4;

/// The precision of 16-bit floats, the coarsest that a table takes.
const LARGEST_EPSILON: f64 = HALF_EPSILON;

#[derive(Serialize, Deserialize)]
struct StoredScatter<L> {
    #[serde(skip_deserializing)]
    version: u32,
    names: Option<Vec<String>>,
    encodings: Vec<StoredEncoding>,
    epsilons: Vec<f64>,
    mean_error: f64,
    classes: Vec<(L, StoredMean)>,
    within: StoredWithin,
    cluster_count: Option<usize>,
    choice: Option<StoredChoice>,
    clustering: Option<StoredClustering>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "ClassMean")]
struct StoredMean {
    count: f64,
    anchor: Vec<f64>,
    offset: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Clustering")]
struct StoredClustering {
    size: f64,
    of_label: f64,
    of_features: Vec<f64>,
}

/// Format 3 gave every level of a character a feature, and had no missing values or choice.
#[derive(Deserialize)]
struct Format3<L> {
    names: Option<Vec<String>>,
    characters: Vec<AllLevels>,
    epsilons: Vec<f64>,
    mean_error: f64,
    classes: Vec<(L, StoredMean)>,
    within: StoredWithin,
    cluster_count: Option<usize>,
}

impl<L: Ord> Format3<L> {
    fn migrate(self) -> Result<LoadedScatter<L>, Error> {
        let Self { names, characters, epsilons, mean_error, classes, within, cluster_count } = self;
        let stored = StoredScatter {
            version: VERSION,
            names,
            encodings: Vec::new(),
            epsilons,
            mean_error,
            classes,
            within,
            cluster_count,
            choice: None,
            clustering: None,
        };
        let mut loaded = stored.validate()?;
        let encodings =
            encodings_of(characters, &loaded.scatter.schema, &loaded.scatter.centred_means().0);
        loaded.scatter.schema.encodings =
            encodings.ok_or_else(|| damaged("the list of features"))?.into();
        Ok(loaded)
    }
}

/// Format 2 had no clusters.
#[derive(Deserialize)]
struct Format2<L> {
    names: Option<Vec<String>>,
    characters: Vec<AllLevels>,
    epsilons: Vec<f64>,
    mean_error: f64,
    classes: Vec<(L, StoredMean)>,
    within: StoredWithin,
}

impl<L> Format2<L> {
    fn migrate(self) -> Format3<L> {
        let Self { names, characters, epsilons, mean_error, classes, within } = self;
        Format3 { names, characters, epsilons, mean_error, classes, within, cluster_count: None }
    }
}

/// Format 1 had no characters either, and always held Sw as a matrix.
#[derive(Deserialize)]
struct Format1<L> {
    names: Option<Vec<String>>,
    epsilons: Vec<f64>,
    mean_error: f64,
    classes: Vec<(L, StoredMean)>,
    within: Vec<Vec<f64>>,
}

impl<L> Format1<L> {
    fn migrate(self) -> Format2<L> {
        let Self { names, epsilons, mut mean_error, classes, within } = self;
        if mean_error > 0.0 {
            mean_error = mean_error.max(LEAST_DATABASE_ERROR);
        }
        let characters = Vec::new();
        let within = StoredWithin::Triangle(within);
        Format2 { names, characters, epsilons, mean_error, classes, within }
    }
}

/// [`Within`], as one list for each feature.
#[derive(Serialize, Deserialize)]
enum StoredWithin {
    /// Its row of the lower triangle.
    Triangle(Vec<Vec<f64>>),
    /// Its coordinate in each vector.
    Vectors(Vec<Vec<f64>>),
}

/// A scatter, and what a model needs to know of the order in which its classes were stored.
pub(super) struct LoadedScatter<L> {
    pub(super) scatter: Scatter<L>,
    /// Where each class stood. Labels of another type, such as `String` for `Label`, sort otherwise.
    pub(super) positions: Vec<usize>,
}

impl<L: Serialize> Serialize for Scatter<L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let within = match &self.within {
            Within::Matrix(matrix) => {
                let row = |at: usize| matrix.column(at).as_slice()[..=at].to_vec();
                StoredWithin::Triangle((0..matrix.nrows()).map(row).collect())
            }
            Within::Vectors(vectors) => StoredWithin::Vectors(columns_of(vectors)),
        };
        let mean = |ClassMean { count, anchor, offset }| StoredMean { count, anchor, offset };
        let clustering = |Clustering { size, of_label, of_features }| StoredClustering {
            size,
            of_label,
            of_features,
        };
        let stored = StoredScatter {
            version: VERSION,
            names: self.schema.names.as_deref().map(<[_]>::to_vec),
            encodings: StoredEncoding::all_of(&self.schema),
            epsilons: self.epsilons.clone(),
            mean_error: self.mean_error,
            classes: self.classes.iter().map(|(label, own)| (label, mean(own.clone()))).collect(),
            within,
            cluster_count: self.cluster_count,
            choice: self.choice.as_deref().map(StoredChoice::from),
            clustering: self.clustering.clone().map(clustering),
        };
        stored.serialize(serializer)
    }
}

impl<'de, L: Ord + Deserialize<'de>> Deserialize<'de> for Scatter<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        LoadedScatter::deserialize(deserializer).map(|loaded| loaded.scatter)
    }
}

impl<'de, L: Ord + Deserialize<'de>> Deserialize<'de> for LoadedScatter<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer)
    }
}

impl<'de, L: Ord + Deserialize<'de>> Stored<'de> for LoadedScatter<L> {
    const NAME: &'static str = "StoredScatter";
    const VERSION: u32 = VERSION;
    const FIELDS: &'static [&'static str] = &[
        "version",
        "names",
        "characters",
        "epsilons",
        "mean_error",
        "classes",
        "within",
        "cluster_count",
        "encodings",
        "choice",
        "clustering",
    ];

    fn from_fields<D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let loaded = match version {
            1 => Format1::deserialize(fields)?.migrate().migrate().migrate(),
            2 => Format2::deserialize(fields)?.migrate().migrate(),
            3 => Format3::deserialize(fields)?.migrate(),
            _ => StoredScatter::deserialize(fields)?.validate(),
        };
        loaded.map_err(D::Error::custom)
    }
}

fn damaged(part: &str) -> Error {
    Error::invalid("stored scatter", format!("{part} is damaged"))
}

impl<L: Ord> StoredScatter<L> {
    fn validate(self) -> Result<LoadedScatter<L>, Error> {
        let Self { epsilons, mean_error, cluster_count, .. } = self;
        let within = self.within.validate()?;
        let size = within.entries().ncols();
        let is_precision = |error: &f64| (0.0..=LARGEST_EPSILON).contains(error);
        if epsilons.len() != size || !epsilons.iter().chain([&mean_error]).all(is_precision) {
            return Err(damaged("the record of precision"));
        }
        let schema = sound_schema(size, self.names, self.encodings)
            .filter(|_| (size == 0) == self.classes.is_empty());
        let schema = schema.ok_or_else(|| damaged("the list of features"))?;
        let choice = self
            .choice
            .map(|choice| choice.validate(&schema).ok_or_else(|| damaged("the choice of columns")));

        let mut sorted = BTreeMap::new();
        let mut rows = 0.0;
        for (position, (label, mean)) in self.classes.into_iter().enumerate() {
            let StoredMean { count, anchor, offset } = mean;
            let is_counted = count.fract() == 0.0 && (1.0..=MOST_FREQUENCY - rows).contains(&count);
            let is_mean = is_finite_list(&anchor, size) && is_finite_list(&offset, size);
            let mean = ClassMean { count, anchor, offset };
            rows += count;
            if !(is_counted && is_mean) || sorted.insert(label, (position, mean)).is_some() {
                return Err(damaged(&format!("class {position}")));
            }
        }
        if cluster_count.is_some_and(|count| !(1.0..=rows).contains(&(count as f64))) {
            return Err(damaged("the number of clusters"));
        }
        let clustering = self.clustering.map(|StoredClustering { size, of_label, of_features }| {
            Clustering { size, of_label, of_features }
        });
        let is_sound = |own: &Clustering| {
            cluster_count.is_some()
                && (1.0..=f64::MAX).contains(&own.size)
                && (0.0..f64::INFINITY).contains(&own.of_label)
                && own.of_features.len() == size
                && own.of_features.iter().all(|share| (0.0..=1.0).contains(share))
        };
        if !clustering.as_ref().is_none_or(is_sound) {
            return Err(damaged("the correlation within clusters"));
        }
        let df = rows - sorted.len() as f64;
        match &within {
            Within::Matrix(matrix) => check_covariances(matrix, df > 0.0, &schema)?,
            Within::Vectors(vectors) if vectors.nrows() as f64 <= df => {}
            Within::Vectors(_) => return Err(damaged("the number of vectors")),
        }
        let positions = sorted.values().map(|&(position, _)| position).collect();
        let classes = sorted.into_iter().map(|(label, (_, mean))| (label, mean)).collect();
        let mut scatter = Scatter::from_parts(classes, within, schema, epsilons, mean_error);
        scatter.cluster_count = cluster_count;
        scatter.choice = choice.transpose()?.map(Arc::new);
        scatter.clustering = clustering;
        Ok(LoadedScatter { scatter, positions })
    }
}

impl StoredWithin {
    fn validate(self) -> Result<Within, Error> {
        match self {
            Self::Triangle(rows) => {
                let size = rows.len();
                if let Some(row) = (0..size).find(|&row| rows[row].len() != row + 1) {
                    return Err(damaged(&format!("row {row} of the matrix")));
                }
                let entry = |row: usize, column: usize| rows[row.max(column)][row.min(column)];
                Ok(Within::Matrix(DMatrix::from_fn(size, size, entry)))
            }
            Self::Vectors(columns) => from_columns(&columns, columns.first().map_or(0, Vec::len))
                .map(Within::Vectors)
                .filter(|within| is_finite_list(&within.diagonal(), columns.len()))
                .ok_or_else(|| damaged("a vector")),
        }
    }
}
