//! A table's columns as the input of a discriminant.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cells::EncodedRows;
use super::encoding::{Encoding, Unusual};
use super::features::Features;
use super::layout::FeatureLayout;
use super::schema::{ColumnChoice, Schema};
use crate::base::error::Result;
use crate::base::parallel::{self, GRAIN};
use crate::base::real::Floats;
use crate::input::table::Table;

impl Table {
    /// The named columns, as features for a discriminant. A name means the character if there
    /// is one, and else the numeric column.
    ///
    /// | column | features |
    /// | --- | --- |
    /// | a number | itself, or its mean where it is missing. If any value is missing, also the indicator `name=(gap)` |
    /// | a character, or factor | an indicator `name=level` for each level but the commonest, which is the baseline. A missing value is the level `(gap)` |
    /// | its rare levels, and any new label | one indicator, `name=(other)`. If the rare levels are rare even together, they and new labels count as the baseline |
    ///
    /// A level is rare if it has one row. A level of two to four rows is also rare if most rows have a
    /// level to themselves, or if its size is under a tenth of Σ n² / Σ n, over the level sizes n. Rows
    /// count with their [frequencies](Features::frequencies).
    ///
    /// A model keeps the levels and the means, and finds its columns in another table by name. If a
    /// character came from [`Bins`](crate::Bins), that table may hold the raw numbers. A
    /// [`Scatter`](crate::Scatter) keeps those of its first chunk, and refuses a later level that has
    /// no `(other)` to join.
    ///
    /// # Errors
    /// An unknown name.
    ///
    /// ```
    /// use condmean::{Character, Lda, Table};
    ///
    /// let plots = |heights: &[Option<f64>], soils: &[&str]| {
    ///     Table::new().with_numbers("height", heights)?.with_character(Character::new("soil", soils)?)
    /// };
    /// let heights = [1.0, 2.0, 4.0, 4.0, 6.0, 8.0].map(Some);
    /// let table = plots(&heights, &["clay", "clay", "loam", "clay", "loam", "loam"])?;
    /// let lda = Lda::fit(table.features(["height", "soil"])?, &["herb", "herb", "herb", "tree", "tree", "tree"])?;
    /// assert_eq!(lda.feature_names(), ["height", "soil=loam"]);
    ///
    /// let new = plots(&[None, Some(9.0)], &["loam", "sand"])?;
    /// assert_eq!(lda.predict(&new)?, ["herb", "tree"]);
    /// assert_eq!([lda.rows_with_gaps(&new)?, lda.rows_with_new_labels(&new)?], [[0], [1]]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn features(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Features<'_>> {
        let names = Vec::from_iter(names);
        Features::learnt(self, &Vec::from_iter(names.iter().map(AsRef::as_ref)), None)
    }
}

impl Schema {
    /// The rows of `table` that have a cell of this `kind` in any of these columns.
    pub(crate) fn unusual_rows(&self, table: &Table, kind: Unusual) -> Result<Vec<usize>> {
        if self.encodings.is_empty() {
            // The model of a matrix refuses missing values, and has no labels.
            Features::from(table).arranged_as(self).map(drop)?;
        }
        let mut is_marked = vec![false; table.row_count()];
        for encoding in self.encodings.iter() {
            for (is_marked, is_found) in is_marked.iter_mut().zip(encoding.find(table, kind)?) {
                *is_marked |= is_found;
            }
        }
        Ok((0..is_marked.len()).filter(|&row| is_marked[row]).collect())
    }
}

/// A whole table, from which a fitted model takes its own features by name.
impl<'a> From<&'a Table> for Features<'a> {
    fn from(table: &'a Table) -> Self {
        Self { table: Some(table), ..Self::new(FeatureLayout::Encoded(Arc::default()), Vec::new()) }
    }
}

impl<'a> Features<'a> {
    /// The named columns, encoded as their own rows suggest.
    pub(super) fn learnt(
        table: &'a Table,
        names: &[&str],
        frequencies: Option<Floats<'_>>,
    ) -> Result<Self> {
        let learn = |at: usize| Encoding::learn(table, names[at], frequencies);
        let encodings =
            parallel::map(names.len(), GRAIN.div_ceil(table.row_count().max(1)), learn).into_iter();
        Self::from_table(table, &Schema::of_table(encodings.collect::<Result<_>>()?))
    }

    /// The features of `schema`, which has names.
    fn from_table(table: &'a Table, schema: &Schema) -> Result<Self> {
        let mut runs = Vec::new();
        let mut epsilons = Vec::new();
        let apply = |at: usize| schema.encodings[at].apply(table);
        let applied =
            parallel::map(schema.encodings.len(), GRAIN.div_ceil(table.row_count().max(1)), apply);
        for (encoding, applied) in schema.encodings.iter().zip(applied) {
            let (cells, epsilon) = applied?;
            runs.extend(cells);
            epsilons.push(epsilon);
            epsilons.resize(epsilons.len() - 1 + encoding.width(), f64::EPSILON);
        }
        let mut layout =
            FeatureLayout::Encoded(Arc::new(EncodedRows::new(table.row_count(), runs)));
        if schema.encodings.is_empty() {
            // A model of a named matrix has no means to impute.
            let names = || schema.names.iter().flat_map(|names| names.iter());
            layout = FeatureLayout::Doubles(
                names().map(|name| table.numbers(name)).collect::<Result<_>>()?,
            );
            epsilons =
                names().map(|name| Ok(table.column(name)?.epsilon)).collect::<Result<_>>()?;
        }
        Ok(Self { schema: schema.clone(), table: Some(table), ..Self::new(layout, epsilons) })
    }

    /// These features as `schema` has them. Those of a table are found again by their names,
    /// and all others must match as they are.
    pub(crate) fn arranged_as(self, schema: &Schema) -> Result<Self> {
        let column_names = |schema: &Schema| {
            BTreeSet::from_iter(
                (0..schema.columns().len()).map(|column| schema.column_name(column)),
            )
        };
        let is_whole = self.schema.names.is_none();
        match self.table {
            Some(table)
                if schema.names.is_some()
                    && self.schema != *schema
                    && (is_whole || column_names(&self.schema) == column_names(schema)) =>
            {
                let frequencies = self.frequencies;
                let clusters = self.clusters;
                Ok(Self { frequencies, clusters, ..Self::from_table(table, schema)? })
            }
            _ => schema.check(&self.schema).map(|()| self),
        }
    }

    /// [`arranged_as`](Self::arranged_as) for a schema that may come of a `choice`. All the candidates
    /// then do too.
    pub(crate) fn arranged_for(
        self,
        schema: &Schema,
        choice: Option<&ColumnChoice>,
    ) -> Result<Self> {
        let Some(choice) = choice else { return self.arranged_as(schema) };
        self.clone().arranged_as(schema).or_else(|error| {
            let all = self.arranged_as(&choice.candidates).map_err(|_| error)?;
            all.validate().map(|_| all.of_columns(&choice.columns))
        })
    }

    /// Refuses a table's levels that cannot be [admitted](super::encoding::Indicators::admit) to a fit.
    pub(crate) fn check_levels(&self) -> Result<()> {
        for encoding in self.schema.encodings.iter() {
            if let (Encoding::Character(indicators), Some(table)) = (encoding, self.table) {
                indicators.admit(&indicators.levels.character_in(table)?)?;
            }
        }
        Ok(())
    }
}
