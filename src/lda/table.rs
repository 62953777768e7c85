//! A table's columns as the input of a discriminant.

use super::features::Features;
use crate::error::{Error, Result};
use crate::input::table::Table;

impl Table {
    /// The named numeric columns, as named features for a discriminant.
    ///
    /// # Errors
    /// An unknown name, or a gap.
    ///
    /// ```
    /// use condmean::{Character, Lda, Table};
    ///
    /// let table = Table::new()
    ///     .with_numbers("height", &[0.0, 1.0, 4.0, 5.0])?
    ///     .with_character(Character::new("kind", ["herb", "herb", "tree", "tree"])?)?;
    /// let lda = Lda::fit(table.features(["height"])?, &table.labels("kind")?)?;
    /// assert_eq!(lda.rule("tree")?.to_string(), "1·height > 2.5 → tree");
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn features(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Features<'_>> {
        let names: Vec<_> = names.into_iter().collect();
        let (mut columns, mut epsilons) = (Vec::new(), Vec::new());
        for name in &names {
            columns.push(self.numbers(name.as_ref())?);
            epsilons.push(self.column(name.as_ref())?.epsilon);
        }
        let mut features = Features::from_columns(columns).names(names);
        features.epsilons = epsilons;
        Ok(features)
    }

    /// A character's label for each row, as the classes of a discriminant.
    ///
    /// # Errors
    /// An unknown name, or a gap.
    pub fn labels(&self, name: &str) -> Result<Vec<String>> {
        let owned = |(row, label): (usize, Option<&str>)| {
            label.map(String::from).ok_or_else(|| Error::Missing { column: name.into(), row })
        };
        self.character(name)?.labels().enumerate().map(owned).collect()
    }
}
