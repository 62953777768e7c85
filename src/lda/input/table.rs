//! A table's columns as the input of a discriminant.

use std::collections::BTreeSet;

use super::features::{FeatureColumn, Features, Layout};
use super::schema::{Indicators, Schema};
use crate::base::error::{Error, Result};
use crate::input::character::Character;
use crate::input::levels::Levels;
use crate::input::meaning::LabelKind;
use crate::input::table::Table;

impl Table {
    /// The named columns, as features for a discriminant. A name means the character if there
    /// is one, and else the numeric column.
    ///
    /// A character gives one 0/1 feature a level, named `character=level`. The first level in
    /// reading order is put last, since an exact fit gives one of them weight 0.
    ///
    /// A model finds these features in another table by their names, in any order and with any
    /// of the levels. It refuses a level that it never saw. So does a [`Scatter`](crate::Scatter),
    /// whose first chunk must hold every level.
    ///
    /// # Errors
    /// An unknown name, or a gap.
    ///
    /// ```
    /// use condmean::{Character, Lda, Table};
    ///
    /// let plots = |heights: &[f64], soils: &[&str]| {
    ///     Table::new().with_numbers("height", heights)?.with_character(Character::new("soil", soils)?)
    /// };
    /// let table = plots(&[1.0, 2.0, 4.0, 4.0, 6.0, 8.0], &["clay", "clay", "loam", "clay", "loam", "loam"])?;
    /// let lda = Lda::fit(table.features(["height", "soil"])?, &["herb", "herb", "herb", "tree", "tree", "tree"])?;
    /// assert_eq!(lda.feature_names(), ["height", "soil=loam", "soil=clay"]);
    ///
    /// assert_eq!(lda.predict(&plots(&[4.0], &["loam"])?)?, ["herb"]);
    /// assert!(lda.predict(&plots(&[4.0], &["sand"])?).unwrap_err().to_string().contains("`sand`"));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn features(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Features<'_>> {
        let names: Vec<_> = names.into_iter().collect();
        let levels_of = |name: &str| {
            let (_, Some(character)) = self.either(name)? else { return Ok(None) };
            let mut levels: Vec<_> =
                character.level_ranks().iter().zip(character.levels()).collect();
            levels.sort_unstable();
            levels.rotate_left(1);
            Ok(Some(levels.into_iter().filter_map(|(_, level)| level.map(String::from)).collect()))
        };
        let levels: Vec<Option<Vec<String>>> =
            names.iter().map(|name| levels_of(name.as_ref())).collect::<Result<_>>()?;
        let sources = names.iter().zip(&levels);
        Features::from_table(self, sources.map(|(name, levels)| (name.as_ref(), levels.as_deref())))
    }
}

/// One column for each of `levels`, which must hold every level of `character`.
fn indicators<'a>(character: &'a Character, levels: &[String]) -> Result<Vec<FeatureColumn<'a>>> {
    let (name, partition) = (character.name(), character.partition());
    let known =
        Levels::new(name.into(), LabelKind::Text, levels.iter().cloned().map(Some).collect())?;
    let mut classes = vec![None; levels.len()];
    for (class, (level, position)) in character.levels().zip(known.find_all(character)?).enumerate()
    {
        if let Some(free) = position.map(|at| &mut classes[at as usize]).filter(|own| own.is_none())
        {
            *free = Some(class);
        } else if let Some(row) = partition.class_indexes().position(|own| own == class) {
            let Some(level) = level else {
                return Err(Error::Missing { column: name.into(), row });
            };
            let reason = format!("it is at row index {row}, but the fit never saw it");
            return Err(Error::unknown_level(name, level, reason));
        }
    }
    Ok(classes.into_iter().map(|class| FeatureColumn::Indicator { partition, class }).collect())
}

/// A whole table, from which a fitted model takes its own features by name.
impl<'a> From<&'a Table> for Features<'a> {
    fn from(table: &'a Table) -> Self {
        Self { table: Some(table), ..Self::new(Layout::Mixed(Vec::new()), Vec::new()) }
    }
}

impl<'a> Features<'a> {
    /// The columns of `table` that are listed as [`Schema::sources`] lists them.
    fn from_table<'s>(
        table: &'a Table,
        sources: impl IntoIterator<Item = (&'s str, Option<&'s [String]>)>,
    ) -> Result<Self> {
        let (mut columns, mut epsilons) = (Vec::new(), Vec::new());
        let (mut names, mut characters) = (Vec::new(), Vec::new());
        for (name, levels) in sources {
            let Some(levels) = levels else {
                columns.push(FeatureColumn::Numbers(table.numbers(name)?));
                epsilons.push(table.column(name)?.epsilon);
                names.push(name.into());
                continue;
            };
            let first = columns.len();
            characters.push(Indicators { character: name.into(), first, levels: levels.to_vec() });
            columns.extend(indicators(table.character(name)?, levels)?);
            epsilons.resize(columns.len(), f64::EPSILON);
            names.extend(levels.iter().map(|level| format!("{name}={level}")));
        }
        let schema = Schema { count: columns.len(), names: Some(names), characters };
        Ok(Self { schema, table: Some(table), ..Self::new(Layout::Mixed(columns), epsilons) })
    }

    /// These features as `schema` has them. Those of a table are found again by their names,
    /// and all others must match as they are.
    pub(crate) fn arranged_as(self, schema: &Schema) -> Result<Self> {
        fn source_names(schema: &Schema) -> BTreeSet<&str> {
            schema.sources().into_iter().map(|(name, _)| name).collect()
        }
        let is_whole = self.column_count() == 0;
        match self.table {
            Some(table)
                if schema.names.is_some()
                    && self.schema != *schema
                    && (is_whole || source_names(&self.schema) == source_names(schema)) =>
            {
                Ok(Self {
                    frequencies: self.frequencies,
                    clusters: self.clusters,
                    ..Self::from_table(table, schema.sources())?
                })
            }
            _ => schema.check(&self.schema).map(|()| self),
        }
    }
}
