//! The result of a ranking.

use std::fmt;

use crate::base::error::Result;
use crate::base::text::percent;
use crate::decomposition::{Term, VarianceDecomposition};
use crate::engine::Objective;
use crate::input::character::{Character, named};

/// A fall in the held-out share that the printed table points out. Noise in the last steps of a
/// sound ranking costs a point or two.
const LARGE_FALL: f64 = 0.05;

/// The order that a [`SooRanker`](crate::SooRanker) found, with the candidates' gains at each step.
///
/// `Display` prints the table, and marks ties, forced steps and the step at which the held-out
/// share (the leave-one-out R²) peaks. If that share ends five percentage points or more below its peak, it
/// says so.
///
/// ```
/// use condmean::{Character, SooRanker};
///
/// let characters = [Character::new("a", [0, 0, 1, 1])?, Character::new("b", [0, 1, 0, 1])?];
/// let ranking = SooRanker::new().rank(&[1.0, 2.0, 11.0, 12.0], &characters)?;
/// assert_eq!(ranking.held_out_peak(), 1);
/// let runner_up = ranking.steps()[0].runner_up().unwrap();
/// assert_eq!((runner_up.character, runner_up.gain), (1, 0.25));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Ranking {
    pub(super) objective: Objective,
    /// The names of all the characters, chosen or not.
    pub(super) names: Vec<String>,
    pub(super) order: Vec<usize>,
    pub(super) steps: Vec<Step>,
    pub(super) held_out_peak: usize,
    pub(super) decomposition: VarianceDecomposition,
}

/// One step of a [`Ranking`]. Characters are positions in the slice that was ranked.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Step {
    /// The character taken.
    pub character: usize,
    /// Why it was taken.
    pub choice: Choice,
    /// Every character still available, in input order; none if the step is not ranked.
    pub candidates: Vec<Candidate>,
    /// The later characters that gained as much, within the tie tolerance.
    pub ties: Vec<usize>,
}

/// What a character would have gained at a [`Step`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Candidate {
    /// The character's position in the slice that was ranked.
    pub character: usize,
    /// Its term or, under [`Objective::HeldOut`], the fall in the mean held-out squared
    /// error. Divide by the total variance for a share.
    pub gain: f64,
}

/// Why a [`Step`] took its character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub enum Choice {
    /// It gained the most.
    Best,
    /// [`SooRanker::start_with`](crate::SooRanker::start_with) named it.
    Forced,
    /// Nothing was left to explain, and it was next in input order.
    NotRanked,
}

impl Step {
    /// The best candidate other than the one taken; the earliest if several are equal.
    #[must_use]
    pub fn runner_up(&self) -> Option<Candidate> {
        let others = self.candidates.iter().filter(|other| other.character != self.character);
        others.rev().max_by(|a, b| a.gain.total_cmp(&b.gain)).copied()
    }
}

impl Ranking {
    /// The names of the characters taken, in the order chosen.
    #[must_use]
    pub fn names(&self) -> Vec<&str> {
        self.decomposition.terms().iter().map(Term::name).collect()
    }

    /// The characters taken, as positions in the slice that was ranked.
    #[must_use]
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// The decomposition in the ranked order.
    #[must_use]
    pub fn decomposition(&self) -> &VarianceDecomposition {
        &self.decomposition
    }

    /// Each step's candidates and ties.
    #[must_use]
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// What the steps maximised.
    #[must_use]
    pub fn objective(&self) -> Objective {
        self.objective
    }

    /// The number of steps after which the held-out share is highest: 0 if no step beats
    /// the overall mean. Later steps fit noise, and some earlier ones may:
    /// `Audit::cross_validate` gives the best length on new rows.
    #[must_use]
    pub fn held_out_peak(&self) -> usize {
        self.held_out_peak
    }

    /// The characters taken, in ranked order, found by name among `characters`. These may
    /// describe other rows.
    ///
    /// # Errors
    /// A name is absent or present twice.
    ///
    /// ```
    /// use condmean::{Character, ClassTable, SooRanker};
    ///
    /// let x = [1.0, 2.0, 11.0, 12.0];
    /// let characters = [Character::new("b", [0, 1, 0, 1])?, Character::new("a", [0, 0, 1, 1])?];
    /// let ranking = SooRanker::new().rank(&x, &characters)?;
    /// let table = ClassTable::new(&x, &ranking.select(&characters)?[..ranking.held_out_peak()])?;
    /// assert_eq!(table.names().collect::<Vec<_>>(), ["a"]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn select(&self, characters: &[Character]) -> Result<Vec<Character>> {
        named("character", self.names(), characters)
    }

    /// The order up to the step at which the remainder became 0.
    pub(crate) fn ranked(&self) -> &[usize] {
        &self.order[..self.steps.partition_point(|step| step.choice != Choice::NotRanked)]
    }

    fn note(&self, index: usize) -> String {
        let step = &self.steps[index];
        let mut notes: Vec<String> = match step.choice {
            Choice::Best => vec![],
            Choice::Forced => vec!["forced".into()],
            Choice::NotRanked => vec!["not ranked".into()],
        };
        if index + 1 == self.held_out_peak {
            notes.push("held-out peak".into());
        }
        match step.ties[..] {
            [] => {}
            [only] => notes.push(format!("tied with {}", self.names[only])),
            [first, ref more @ ..] => {
                notes.push(format!("tied with {} and {} more", self.names[first], more.len()));
            }
        }
        notes.join("; ")
    }
}

impl fmt::Display for Ranking {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.decomposition.write_table(out, |index| self.note(index))?;
        let share_after =
            |steps: usize| self.decomposition.terms()[..steps].last()?.held_out_share();
        // With no step, each row is predicted by the mean of the others, which explains nothing.
        let peak = share_after(self.held_out_peak).unwrap_or(0.0);
        let last = share_after(self.steps.len()).filter(|last| peak - last >= LARGE_FALL);
        if last.is_none() || self.objective == Objective::HeldOut {
            return Ok(());
        }
        match self.held_out_peak {
            0 => write!(out, "\nno step predicts held-out rows better than the mean")?,
            step => write!(
                out,
                "\nthe held-out share falls from {} at step {step} to {}: the later steps fit noise",
                percent(Some(peak)),
                percent(last)
            )?,
        }
        write!(
            out,
            "\n`Objective::HeldOut` ranks by that share, and stops where it no longer rises"
        )
    }
}
