//! Which features a matrix, a scatter or a model has.

use crate::base::error::{Error, Result};

/// The number of features, and what is known of each.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Schema {
    pub(crate) count: usize,
    pub(crate) names: Option<Vec<String>>,
    /// The characters of a table that some of the features stand for, in the features' order.
    pub(crate) characters: Vec<Indicators>,
}

/// A character as features: one for each level, which is 1 in its rows and 0 in the others.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Indicators {
    pub(super) character: String,
    /// The position of the first level's feature. The others follow it.
    pub(crate) first: usize,
    pub(crate) levels: Vec<String>,
}

impl Schema {
    pub(crate) fn name(&self, feature: usize) -> String {
        self.names.as_ref().map_or_else(|| format!("x{feature}"), |names| names[feature].clone())
    }

    /// Checks that `given` has these features.
    pub(crate) fn check(&self, given: &Self) -> Result<()> {
        if given.count != self.count {
            return Err(Error::FeatureCount { found: given.count, expected: self.count });
        }
        let pairs = given.names.iter().flatten().zip(self.names.iter().flatten());
        match pairs.enumerate().find(|(_, (given, own))| given != own) {
            Some((at, (given, own))) => {
                Err(Error::invalid("features", format!("column {at} is `{given}`, not `{own}`")))
            }
            None => Ok(()),
        }
    }

    /// The table columns behind named features: each one's name and, for a character, its levels.
    pub(super) fn sources(&self) -> Vec<(&str, Option<&[String]>)> {
        let names = self.names.as_deref().unwrap_or_default();
        let (mut sources, mut characters) = (Vec::new(), self.characters.iter().peekable());
        let mut feature = 0;
        while feature < names.len() {
            let coded = characters.next_if(|coded| coded.first == feature);
            sources.push(coded.map_or((&*names[feature], None), |coded| {
                (&*coded.character, Some(&*coded.levels))
            }));
            feature += coded.map_or(1, |coded| coded.levels.len());
        }
        sources
    }
}
