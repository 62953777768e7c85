//! The decomposition of a variance along a chain of partitions.

pub(crate) mod anova;
pub(crate) mod cell_table;
pub(crate) mod class_table;
pub(crate) mod term;

use std::fmt;

use self::term::Term;
use crate::base::moments::Moments;
use crate::base::real::{Real, ratio};
use crate::base::text::{Grid, figure, percent};
use crate::engine::cells::tabulate;
use crate::engine::classes::Classes;
use crate::engine::held_out::HoldOut;
use crate::engine::packs::Packs;
use crate::engine::population::Population;
use crate::error::{Error, Result, check_length};
use crate::input::character::{Character, columns_of};
use crate::input::codes::Codes;
use crate::input::partition::Partition;
use crate::input::response::{Observations, Response};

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
/// assert_eq!(parts.terms()[0].share(), Some(0.8));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct VarianceDecomposition {
    mean: f64,
    total: f64,
    terms: Vec<Term>,
    remainder: f64,
    /// The rows counted with their frequencies; `None` under sampling weights.
    observations: Option<u64>,
    /// Whether the order was chosen on these rows, which voids the F tests.
    ranked: bool,
}

impl VarianceDecomposition {
    /// Decomposes the variance by `characters`, in the order given.
    ///
    /// Time follows rows × characters and memory the rows, whatever the level counts.
    ///
    /// # Errors
    /// An invalid [`Response`], or a character of another length.
    pub fn new<'a, T: Real>(
        response: impl Into<Response<'a, T>>,
        characters: &[Character],
    ) -> Result<Self> {
        let observations = response.into().validate(characters)?;
        let names = characters.iter().map(|character| character.name().into()).collect();
        Self::along(&observations, columns_of(characters), names)
    }

    /// Decomposes the variance along partitions of which each refines the one before.
    /// The terms are named `partition 0`, `partition 1` and so on.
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
        let observations = response.into().validate(&[])?;
        let names: Vec<String> = (0..chain.len()).map(|at| format!("partition {at}")).collect();
        for (index, partition) in chain.iter().enumerate() {
            check_length(&names[index], partition.row_count(), observations.len())?;
            if let Some(row) = chain[..index].last().and_then(|last| partition.straddling_row(last))
            {
                return Err(Error::NotNested { index, row });
            }
        }
        Self::along(
            &observations,
            chain.iter().map(|partition| partition.codes.clone()).collect(),
            names,
        )
    }

    /// The orthogonal vectors behind the terms: Eⱼx − Eⱼ₋₁x for each character, then the
    /// residual x − Eₙx. They add up to x − mean.
    ///
    /// A class of no weight takes the mean of its nearest coarser class.
    ///
    /// # Errors
    /// As for [`new`](Self::new); summarised rows are refused too.
    ///
    /// ```
    /// use condmean::{Character, VarianceDecomposition};
    ///
    /// let region = Character::new("region", ["north", "north", "south", "south"])?;
    /// let vectors = VarianceDecomposition::components(&[1.0, 3.0, 5.0, 7.0], &[region])?;
    /// assert_eq!(vectors, [[-2.0, -2.0, 2.0, 2.0], [-1.0, 1.0, -1.0, 1.0]]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn components<'a, T: Real>(
        response: impl Into<Response<'a, T>>,
        characters: &[Character],
    ) -> Result<Vec<Vec<T>>> {
        let observations = response.into().validate(characters)?;
        observations.require_rows("a set of component vectors")?;
        let mut partition = Partition::trivial(observations.len())?;
        let mut means = class_moments(&observations, &partition)?;
        let mut vectors: Vec<Vec<T>> = Vec::new();
        for character in characters {
            let finer = partition.refine(character.partition())?;
            let mut finer_means = class_moments(&observations, &finer)?;
            let mut gaps = Vec::new();
            for (class, row) in finer_means.iter_mut().zip(finer.first_rows()) {
                let parent = means[partition.codes.get(row)];
                if class.weight == 0.0 {
                    *class = parent;
                }
                gaps.push(T::narrow(class.gap(&parent)));
            }
            vectors.push(finer.class_indexes().map(|class| gaps[class]).collect());
            (partition, means) = (finer, finer_means);
        }
        let residual =
            |(row, class): (usize, usize)| T::narrow(observations.get(row).gap(&means[class]));
        vectors.push(partition.class_indexes().enumerate().map(residual).collect());
        if vectors.iter().flatten().all(|value| value.is_finite()) {
            Ok(vectors)
        } else {
            Err(observations.explain_overflow())
        }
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

    /// The variance within the finest classes, ‖x − Eₙx‖².
    #[must_use]
    pub fn remainder(&self) -> f64 {
        self.remainder
    }

    fn along(
        observations: &Observations<'_>,
        columns: Vec<Codes>,
        names: Vec<String>,
    ) -> Result<Self> {
        let Population { packs, root: mut classes } =
            Population::new(observations, columns, Packs::for_splits)?;
        let mut parts = Self::start(&classes, false);
        for (character, name) in names.into_iter().enumerate() {
            parts.extend(name, &mut classes, &packs, character);
        }
        Ok(parts)
    }

    /// The decomposition with no terms yet.
    pub(crate) fn start(root: &Classes, ranked: bool) -> Self {
        let total = root.whole.squares / root.whole.weight;
        let observations = (root.hold_out == HoldOut::OneCount).then_some(root.whole.weight as u64);
        Self {
            mean: root.whole.mean(),
            total,
            terms: vec![],
            remainder: total,
            observations,
            ranked,
        }
    }

    /// Splits `classes` by `character`, and adds the term.
    pub(crate) fn extend(
        &mut self,
        name: String,
        classes: &mut Classes,
        packs: &Packs,
        character: usize,
    ) {
        let (weight, coarser) = (classes.whole.weight, classes.totals.count);
        let variance = classes.split(packs, character) / weight;
        self.remainder = classes.totals.squares / weight;
        let explained = self.terms.last().map_or(0.0, |term| term.explained) + variance;
        // Equal to the total but for rounding, and it keeps the shares within 0 and 1.
        let whole = explained + self.remainder;
        self.terms.push(Term {
            name,
            variance,
            explained,
            share: ratio(variance, whole),
            cumulative_share: ratio(explained, whole),
            remainder_share: ratio(self.remainder, whole),
            held_out_share: classes.held_out_share(),
            class_count: classes.totals.count,
            degrees_of_freedom: classes.totals.count - coarser,
        });
    }

    /// The table, with a note beside each term.
    pub(crate) fn grid(&self, note: impl Fn(usize) -> String) -> Grid {
        let mut grid = Grid::new([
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
        grid
    }
}

impl fmt::Display for VarianceDecomposition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.grid(|_| String::new()).fmt(out)
    }
}

fn class_moments(observations: &Observations<'_>, partition: &Partition) -> Result<Vec<Moments>> {
    let classes = tabulate(observations, std::slice::from_ref(&partition.codes));
    if classes.iter().all(Moments::is_finite) {
        Ok(classes)
    } else {
        Err(observations.explain_overflow())
    }
}
