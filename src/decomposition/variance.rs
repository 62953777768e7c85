//! The terms of a variance: each split's between-class sum of squares, over the total weight.

use std::fmt;

use super::nesting::{MOST_NESTED_TERMS, size_sums};
use super::term::Term;
use crate::base::error::{Error, Result};
use crate::base::real::{Real, ratio};
use crate::base::text::{TextTable, figure, percent};
use crate::engine::{Classes, Objective};
use crate::input::character::columns_of;
use crate::input::{Characters, Partition, Response};

/// A variance split into one orthogonal term for each character, and a remainder.
///
/// Let Eⱼ be the [`ConditionalMean`](crate::ConditionalMean) over the classes of rows that
/// agree on the first j characters, and ‖·‖² the weighted mean of squares. Then
///
/// V(x) = Σⱼ ‖Eⱼx − Eⱼ₋₁x‖² + ‖x − Eₙx‖².
///
/// Variances divide by the total weight N, not N − 1. A term holds its character's
/// interactions with all earlier ones, so terms depend on the order; the remainder does
/// not. `Display` prints the table.
///
/// ```
/// use condmean::{Character, VarianceDecomposition};
///
/// let income = [1.0, 3.0, 5.0, 7.0];
/// let region = Character::new("region", ["north", "north", "south", "south"])?;
/// let parts = VarianceDecomposition::new(&income, &[region])?;
/// assert_eq!((parts.total(), parts.terms()[0].variance(), parts.remainder()), (5.0, 4.0, 1.0));
/// assert_eq!((parts.explained(), parts.terms()[0].share()), (4.0, Some(0.8)));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[doc(alias("ANOVA", "eta squared", "sum of squares"))]
pub struct VarianceDecomposition {
    pub(super) mean: f64,
    pub(super) total: f64,
    pub(super) terms: Vec<Term>,
    pub(super) remainder: f64,
    /// The rows counted with their frequencies; `None` under sampling weights or clusters.
    pub(super) observations: Option<u64>,
    pub(super) cluster_count: Option<usize>,
    /// Whether the order was chosen on these rows, which voids the F tests.
    pub(super) ranked: bool,
    /// The [coefficients of the expected mean squares](size_sums). `None` for a ranking, under
    /// sampling weights or clusters, and beyond 12 terms.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) size_sums: Option<Vec<Vec<f64>>>,
}

impl VarianceDecomposition {
    /// Decomposes the variance by `characters`, in the order given.
    ///
    /// It takes O(rows × characters) time and O(rows) memory, whatever the numbers of levels.
    ///
    /// # Errors
    /// An invalid [`Response`], or a character of another length.
    pub fn new<'a, T: Real>(
        response: impl Into<Response<'a, T>>,
        characters: &(impl Characters + ?Sized),
    ) -> Result<Self> {
        let characters = &characters.characters();
        let observations = response.into().validate(characters)?;
        let columns = columns_of(characters);
        let (mut classes, errors) = match Classes::of_weighted_cells(&observations, &columns) {
            Some(found) => found,
            None => (Classes::new(&observations, columns)?, vec![]),
        };
        let mut decomposition = Self::start(&classes, false);
        let is_nested_design = !classes.has_units() && characters.len() <= MOST_NESTED_TERMS;
        let mut steps = Vec::new();
        for (column, character) in characters.iter().enumerate() {
            let (between, divisions) = classes.split_recording(column, is_nested_design);
            steps.push(divisions);
            decomposition.push(character.name().into(), between, &classes);
        }
        for (term, error) in decomposition.terms.iter_mut().zip(errors) {
            term.held_out_share = ratio(error, classes.whole().squares).map(|left| 1.0 - left);
        }
        decomposition.size_sums =
            is_nested_design.then(|| size_sums(classes.whole().weight, &steps));
        Ok(decomposition)
    }

    /// The weighted mean of the response.
    #[must_use]
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The variance, ‖x − mean‖².
    #[must_use]
    pub fn total(&self) -> f64 {
        self.total
    }

    /// One term for each character, in order.
    #[must_use]
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The sum of the terms, ‖Eₙx − mean‖². It does not depend on their order.
    #[must_use]
    pub fn explained(&self) -> f64 {
        self.terms.last().map_or(0.0, |term| term.explained)
    }

    /// The variance within the finest classes, ‖x − Eₙx‖².
    #[must_use]
    pub fn remainder(&self) -> f64 {
        self.remainder
    }

    /// As [`new`](Self::new), but checks that each partition refines the one before.
    ///
    /// # Errors
    /// [`Error::NotNested`], an invalid [`Response`], or a partition of another length.
    ///
    /// ```
    /// use condmean::{Partition, VarianceDecomposition};
    ///
    /// let chain = [Partition::from_labels([0, 0, 1, 1])?, Partition::discrete(4)?];
    /// let parts = VarianceDecomposition::from_partitions(&[1.0, 3.0, 5.0, 7.0], &chain)?;
    /// assert_eq!((parts.terms()[1].variance(), parts.remainder()), (1.0, 0.0));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn from_partitions<'a, T: Real>(
        response: impl Into<Response<'a, T>>,
        chain: &[Partition],
    ) -> Result<Self> {
        let decomposition = Self::new(response, chain)?;
        for index in 1..chain.len() {
            if let Some(row) = chain[index].straddling_row(&chain[index - 1]) {
                return Err(Error::NotNested { index, row });
            }
        }
        Ok(decomposition)
    }

    /// The number of clusters of positive weight, if the response has
    /// [clusters](Response::clusters). The held-out shares rest on that many independent units.
    ///
    /// ```
    /// use condmean::{Partition, Response, VarianceDecomposition};
    ///
    /// let patients = Partition::from_labels(["a", "a", "b", "c"])?;
    /// let readings = Response::new(&[1.0, 3.0, 5.0, 7.0]).clusters(&patients);
    /// assert_eq!(VarianceDecomposition::new(readings, &[])?.cluster_count(), Some(3));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn cluster_count(&self) -> Option<usize> {
        self.cluster_count
    }

    /// The decomposition with no terms yet, of the single class of `root`.
    pub(crate) fn start(root: &Classes, ranked: bool) -> Self {
        let whole = root.whole();
        let observations = (!root.has_units()).then_some(whole.weight as u64);
        let empty = Self::empty(whole.mean(), whole.squares / whole.weight, observations, ranked);
        Self { cluster_count: root.cluster_count(), ..empty }
    }

    pub(super) fn empty(mean: f64, total: f64, observations: Option<u64>, ranked: bool) -> Self {
        Self {
            mean,
            total,
            terms: vec![],
            remainder: total,
            observations,
            cluster_count: None,
            ranked,
            size_sums: None,
        }
    }

    /// Adds the term of the split that made `classes`, which explained the squares `between`.
    pub(crate) fn push(&mut self, name: String, between: f64, classes: &Classes) {
        let weight = classes.whole().weight;
        let totals = classes.totals();
        let held_out_share = classes.share(Objective::HeldOut);
        self.push_term(
            name,
            between / weight,
            totals.squares / weight,
            held_out_share,
            totals.class_count,
        );
    }

    pub(super) fn push_term(
        &mut self,
        name: String,
        variance: f64,
        remainder: f64,
        held_out_share: Option<f64>,
        class_count: usize,
    ) {
        let explained = self.explained() + variance;
        // This equals the total but for rounding. Dividing by it keeps the shares within 0 and 1.
        let whole = explained + remainder;
        self.remainder = remainder;
        self.terms.push(Term {
            name,
            variance,
            explained,
            remainder,
            share: ratio(variance, whole),
            cumulative_share: ratio(explained, whole),
            remainder_share: ratio(remainder, whole),
            held_out_share,
            class_count,
            degrees_of_freedom: class_count - self.class_count(),
        });
    }

    pub(super) fn class_count(&self) -> usize {
        self.terms.last().map_or(1, Term::class_count)
    }

    /// Writes the table, with a `note` beside each term.
    pub(crate) fn write_table(
        &self,
        out: &mut fmt::Formatter<'_>,
        note: impl Fn(usize) -> String,
    ) -> fmt::Result {
        let mut grid = TextTable::new([
            "step",
            "<character",
            "classes",
            "variance",
            "share",
            "cumulative",
            "held out",
            "<",
        ]);
        for (index, term) in self.terms.iter().enumerate() {
            grid.row([
                (index + 1).to_string(),
                term.name.clone(),
                term.class_count.to_string(),
                figure(term.variance),
                percent(term.share),
                percent(term.cumulative_share),
                percent(term.held_out_share),
                note(index),
            ]);
        }
        for (name, variance) in [("remainder", self.remainder), ("total", self.total)] {
            grid.row(["", name, "", &figure(variance), &percent(ratio(variance, self.total))]);
        }
        match self.cluster_count {
            None => write!(out, "{grid}"),
            Some(1) => write!(out, "{grid}\nthe rows form 1 cluster, so none can be held out"),
            Some(count) => {
                write!(out, "{grid}\nthe rows form {count} clusters, each held out whole")
            }
        }
    }
}

impl fmt::Display for VarianceDecomposition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_table(out, |_| String::new())
    }
}
