//! The stored form of an explanation.

use std::borrow::Cow;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::model::Model;
use crate::base::error::Error;
use crate::base::stored::{Stored, load};
use crate::decomposition::class_table::ClassTable;
use crate::decomposition::stored::StoredDecomposition;
use crate::input::bins::Bins;

#[derive(Serialize, Deserialize)]
struct Explanation<'a> {
    #[serde(skip_deserializing)]
    version: u32,
    on_new_rows: Option<(f64, f64)>,
    decomposition: StoredDecomposition,
    importances: Cow<'a, [f64]>,
    bins: Cow<'a, [(String, Bins)]>,
    left_out: Cow<'a, [String]>,
    leading_depth: usize,
    class_table: Cow<'a, ClassTable>,
    model: Cow<'a, Model>,
}

impl Serialize for super::Explanation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = Explanation {
            version: Self::VERSION,
            on_new_rows: self.on_new_rows,
            decomposition: StoredDecomposition::new(&self.decomposition),
            importances: Cow::Borrowed(&self.importances),
            bins: Cow::Borrowed(&self.bins),
            left_out: Cow::Borrowed(&self.left_out),
            leading_depth: self.leading_depth,
            class_table: Cow::Borrowed(&self.class_table),
            model: Cow::Borrowed(&self.model),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Stored<'de> for super::Explanation {
    const NAME: &'static str = "Explanation";
    const VERSION: u32 = 1;
    const FIELDS: &'static [&'static str] = &[
        "version",
        "on_new_rows",
        "decomposition",
        "importances",
        "bins",
        "left_out",
        "leading_depth",
        "class_table",
        "model",
    ];

    fn from_fields<D: Deserializer<'de>>(_version: u32, fields: D) -> Result<Self, D::Error> {
        let damaged = |part: &str| {
            D::Error::custom(Error::invalid("stored explanation", format!("its {part} is damaged")))
        };
        let stored = Explanation::deserialize(fields)?;
        let found = Self {
            decomposition: stored.decomposition.ranked().ok_or_else(|| damaged("decomposition"))?,
            importances: stored.importances.into_owned(),
            class_table: stored.class_table.into_owned(),
            leading_depth: stored.leading_depth,
            bins: stored.bins.into_owned(),
            left_out: stored.left_out.into_owned(),
            on_new_rows: stored.on_new_rows,
            model: stored.model.into_owned(),
        };
        let terms = found.decomposition.terms();
        let is_term = |name: &str| terms.iter().any(|term| term.name() == name);
        let is_modelled = |name: &str| found.model.names().any(|known| known == name);
        let is_share =
            |(share, error): (f64, f64)| share.is_finite() && (0.0..f64::INFINITY).contains(&error);
        let checks = [
            ("share", found.on_new_rows.is_none_or(is_share)),
            ("class table", found.class_table.names().eq(terms.iter().map(|term| term.name()))),
            ("list of importances", found.importances.len() == terms.len()),
            ("importance", found.importances.iter().all(|part| part.is_finite())),
            ("leading depth", found.leading_depth <= terms.len()),
            ("list of bins", found.bins.iter().all(|(name, _)| is_term(name))),
            ("model", found.model.is_sound() && found.class_table.names().all(is_modelled)),
        ];
        match checks.iter().find(|(_, holds)| !holds) {
            Some((part, _)) => Err(damaged(part)),
            None => Ok(found),
        }
    }
}

impl<'de> Deserialize<'de> for super::Explanation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer)
    }
}
