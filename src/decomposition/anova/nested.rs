//! Variance components of nested random groups, by the ANOVA method (Henderson's first).

use super::VarianceDecomposition;
use super::components::VarianceComponents;
use super::equations::{Equations, chi_squared_interval};
use crate::base::error::{Error, Result, check_limit};
use crate::base::text::printable;
use crate::decomposition::nesting::MOST_NESTED_TERMS;

impl VarianceDecomposition {
    /// The variance components, taking each character's groups as a random sample nested in
    /// those before it: days, then runs within a day. If the same groups recur, as when every
    /// operator measures every part, use [`VarianceComponents::crossed`].
    ///
    /// The model is x = μ + a + b + … + e, with an independent effect for each group of each
    /// level. The estimates equate each mean square to its expected value (Henderson's first
    /// method), so they are unbiased whether or not the groups are of equal size. Tests and
    /// intervals also assume normal effects. In an unbalanced design the tests are
    /// approximate, and the total's interval always is.
    ///
    /// # Errors
    /// As for [`anova`](Self::anova). [`Error::Invalid`] if a character divides no group, or
    /// no group has two rows, since two components then cannot be told apart.
    /// [`Error::TooLarge`] beyond 12 characters.
    ///
    /// ```
    /// use condmean::{Character, VarianceDecomposition};
    ///
    /// // The mean squares are 16 between days and 2 within, and a day has two rows.
    /// let day = Character::new("day", [1, 1, 2, 2])?;
    /// let parts = VarianceDecomposition::new(&[1.0, 3.0, 5.0, 7.0], &[day])?;
    /// let components = parts.variance_components()?;
    /// assert_eq!(components.variances(), [(16.0 - 2.0) / 2.0, 2.0]);
    /// assert_eq!(components.total().standard_deviation, 3.0);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn variance_components(&self) -> Result<VarianceComponents> {
        let anova = self.mean_squares("a table of variance components")?;
        let terms = &anova.rows;
        check_limit("levels of variance components", terms.len() as f64, MOST_NESTED_TERMS as f64)?;
        if let Some(term) = terms.iter().find(|term| term.degrees_of_freedom == 0) {
            let reason = format!(
                "`{}` divides no group before it; leave it out, or put it before the finer ones",
                printable(&term.name)
            );
            return Err(Error::invalid("design", reason));
        }
        if anova.residual.degrees_of_freedom == 0 {
            let reason = "no group has two rows, so the last level cannot be told from the \
                          residual; if two characters are crossed, as when every operator \
                          measures every part, use `VarianceComponents::crossed`";
            return Err(Error::invalid("design", reason));
        }

        // `sums[j][i]` is what one unit of the component at depth j adds to the expected value of
        // Σ size × mean² over the classes at depth i. Term k lies between depths k and k + 1, and
        // its sum of squares is the difference of those two sums.
        let sums = self.size_sums.as_ref().expect("an ANOVA of few terms has them");
        let sources = terms.iter().chain([&anova.residual]);
        let sources =
            Vec::from_iter(sources.map(|row| (row.sum_of_squares, row.degrees_of_freedom)));
        let equations = Equations::new(&sources, |source, term| {
            sums[term + 1][source + 1] - sums[term + 1][source]
        });
        let names = Vec::from_iter(terms.iter().map(|term| term.name.clone()));
        let mut found = VarianceComponents::solve(self.mean, &names, &equations)?;
        for (term, coarser) in found.terms.iter_mut().skip(1).zip(names) {
            term.within = Some(coarser);
        }
        let total = &mut found.total;
        total.degrees_of_freedom = equations.total_df(&found.variances);
        total.interval =
            total.degrees_of_freedom.and_then(|df| chi_squared_interval(total.variance, df));
        Ok(found)
    }
}
