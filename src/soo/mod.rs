//! Stepwise Optimal Ordering (SOO): ranking characters by the variance that each adds.
//!
//! The terms of a [decomposition](crate::decomposition) depend on the order of the characters, and
//! SOO chooses that order by forward selection. With k characters taken, let Eₖ be the conditional
//! mean over their classes, and E<sub>k,c</sub> that over those classes divided by a candidate c.
//! The next step takes the candidate that maximises
//!
//! ‖E<sub>k,c</sub>x − Eₖx‖²,
//!
//! which is the one that leaves the least variance within classes.
//!
//! In-sample R² is too high for two reasons: small classes overfit, and each step picks the
//! luckiest candidate. The held-out share beside each term, a leave-one-out R², corrects the first.
//! Only cross-validating the whole ranking (`Audit::cross_validate`) corrects the second.
//!
//! ```
//! use condmean::{Character, SooRanker};
//!
//! // A test's score, and who answered two of its questions.
//! let score = [3, 5, 12, 14];
//! let items = [Character::new("Q7", [0, 1, 0, 1])?, Character::new("Q12", [0, 0, 1, 1])?];
//! let ranking = SooRanker::new().rank(&score, &items)?;
//! assert_eq!(ranking.names(), ["Q12", "Q7"]);
//! assert_eq!(ranking.decomposition().terms()[0].variance(), 20.25);
//! # Ok::<(), condmean::Error>(())
//! ```
//!
//! A [`SooRanker`] holds the options, such as the [`Objective`], and gives a [`Ranking`]. That has
//! the order, its decomposition, and each [`Step`] with what every [`Candidate`] would have gained.

pub(crate) mod ranking;

use std::fmt;
use std::ops::ControlFlow;

pub use self::ranking::{Candidate, Choice, Ranking, Step};
use crate::base::error::{Error, Result, check_limit, find_name};
use crate::base::progress::Callback;
use crate::base::real::Real;
use crate::base::text::{percent, printable};
use crate::decomposition::VarianceDecomposition;
pub use crate::engine::Objective;
use crate::engine::{Classes, is_clearly_less};
use crate::input::Characters;
use crate::input::character::{Character, columns_of};
use crate::input::response::Response;

/// A ranking keeps every candidate's gain at every step, so this limits its memory.
const MOST_GAINS: f64 = 1e8;

/// Ranks characters by Stepwise Optimal Ordering (SOO): each step takes the character that
/// explains the most variance, given those already taken.
///
/// Gains tie if they differ by at most 10⁻¹⁰ times the current remainder, and the earliest character
/// wins. Once the remainder is 0, the other characters follow in input order, marked
/// [`Choice::NotRanked`]. A step with no gain does not end the paper's ranking, since two characters
/// can explain together what neither does alone.
///
/// A step takes time in proportion to rows × candidates at most, and the ranking is bit-identical on
/// any number of threads. `Display` describes the options. To learn what holds on new rows and
/// which steps beat chance, use an `Audit`.
///
/// The method is that of Figà-Talamanca, Guerriero, Leone, Mignoli and Rogora (2007),
/// *Decomposition of variance in terms of conditional means*, arXiv:0710.0849.
///
/// ```
/// use condmean::{Character, SooRanker};
///
/// let income = [1.0, 2.0, 11.0, 12.0];
/// let characters = [
///     Character::new("sex", ["f", "m", "f", "m"])?,
///     Character::new("region", ["north", "north", "south", "south"])?,
/// ];
/// let ranking = SooRanker::new().rank(&income, &characters)?;
/// assert_eq!(ranking.names(), ["region", "sex"]);
/// assert_eq!(ranking.decomposition().terms()[0].variance(), 25.0);
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[doc(alias("forward selection", "feature selection", "stepwise"))]
pub struct SooRanker {
    pub(crate) objective: Objective,
    pub(crate) max_steps: Option<usize>,
    pub(crate) target_share: Option<f64>,
    pub(crate) min_gain: Option<f64>,
    pub(crate) forced: Vec<String>,
    pub(crate) callback: Callback,
}

impl SooRanker {
    /// A ranker with the paper's objective, which orders every character.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ranks `characters` by what they explain of `response`.
    ///
    /// # Errors
    /// An invalid [`Response`]; a character of another length; a share outside 0 to 1; a
    /// forced name that is unknown, repeated or beyond `max_steps`; or more than 10⁸
    /// characters × steps.
    pub fn rank<'a, T: Real>(
        &self,
        response: impl Into<Response<'a, T>>,
        characters: &(impl Characters + ?Sized),
    ) -> Result<Ranking> {
        let characters = &characters.characters();
        let observations = response.into().validate(characters)?;
        self.validate(characters)?;
        let root = Classes::new(&observations, columns_of(characters))?;
        self.rank_classes(root, characters, &vec![true; characters.len()])
    }

    /// Sets what each step maximises.
    ///
    /// ```
    /// use condmean::{Character, Objective, SooRanker};
    ///
    /// let characters = [Character::new("id", 0..4)?, Character::new("sex", ["f", "f", "m", "m"])?];
    /// let ranker = SooRanker::new().objective(Objective::HeldOut);
    /// assert_eq!(ranker.rank(&[1.0, 2.0, 11.0, 12.0], &characters)?.order(), [1]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn objective(self, objective: Objective) -> Self {
        Self { objective, ..self }
    }

    /// Stops after `steps` characters, the forced ones included.
    pub fn max_steps(self, steps: usize) -> Self {
        Self { max_steps: Some(steps), ..self }
    }

    /// Stops once the objective's share (cumulative, or held out) reaches `share`, a
    /// fraction from 0 to 1.
    ///
    /// ```
    /// use condmean::{Character, SooRanker};
    ///
    /// let characters = [Character::new("a", [0, 0, 1, 1])?, Character::new("b", [0, 1, 0, 1])?];
    /// let x = [1.0, 2.0, 11.0, 12.0];
    /// assert_eq!(SooRanker::new().target_share(0.9).rank(&x, &characters)?.order(), [0]);
    /// assert_eq!(SooRanker::new().min_gain(0.05).rank(&x, &characters)?.order(), [0]);
    /// assert_eq!(SooRanker::new().start_with(["b"]).rank(&x, &characters)?.order(), [1, 0]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn target_share(self, share: f64) -> Self {
        Self { target_share: Some(share), ..self }
    }

    /// Stops before a step that would add less than `share` of the total variance, a
    /// fraction from 0 to 1.
    pub fn min_gain(self, share: f64) -> Self {
        Self { min_gain: Some(share), ..self }
    }

    /// Takes the named characters first, in this order and whatever they gain, to ask
    /// what matters after them.
    pub fn start_with(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self { forced: names.into_iter().map(|name| name.as_ref().into()).collect(), ..self }
    }

    /// Calls `report(done, most)` after each step, with the steps taken and the most that there can be.
    /// `Break` ends the ranking with [`Error::Cancelled`].
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use condmean::{Character, Error, SooRanker};
    ///
    /// let ranker = SooRanker::new().on_progress(|_done, _most| ControlFlow::Break(()));
    /// assert_eq!(ranker.rank(&[1.0, 2.0], &[Character::new("a", 0..2)?]), Err(Error::Cancelled));
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn on_progress(
        self,
        report: impl Fn(u64, u64) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self { callback: Callback::new(report), ..self }
    }

    fn most_steps(&self, characters: usize) -> usize {
        self.max_steps.map_or(characters, |steps| steps.min(characters))
    }

    /// Checks the options, and returns the positions of the forced characters.
    pub(crate) fn validate(&self, characters: &[Character]) -> Result<Vec<usize>> {
        for (what, share) in [("target share", self.target_share), ("minimum gain", self.min_gain)]
        {
            if let Some(share) = share.filter(|share| !(0.0..=1.0).contains(share)) {
                return Err(Error::invalid(what, format!("{share} is not a fraction from 0 to 1")));
            }
        }
        let gains = characters.len() as f64 * self.most_steps(characters.len()) as f64;
        check_limit("gains (characters × `max_steps`)", gains, MOST_GAINS)?;
        let mut forced = Vec::new();
        for name in &self.forced {
            let index = find_name("character", name, characters.iter().map(Character::name))?;
            if forced.contains(&index) {
                return Err(Error::invalid("start", format!("`{name}` is forced twice")));
            }
            if Some(forced.len()) == self.max_steps {
                return Err(Error::invalid(
                    "start",
                    format!("`{name}` is forced beyond `max_steps`"),
                ));
            }
            forced.push(index);
        }
        Ok(forced)
    }

    /// Ranks the `available` characters, starting from the single class of `classes`.
    pub(crate) fn rank_classes(
        &self,
        mut classes: Classes,
        characters: &[Character],
        available: &[bool],
    ) -> Result<Ranking> {
        let mut forced = self.validate(characters)?.into_iter().filter(|&index| available[index]);
        let mut left = available.to_vec();
        let most_steps = self.most_steps(left.iter().filter(|&&is_left| is_left).count());
        let progress = self.callback.start(most_steps as u64);
        let mut decomposition = VarianceDecomposition::start(&classes, true);
        let mut steps = Vec::new();
        let mut held_out_peak = 0;
        let mut least_error = classes.totals().held_out;
        while steps.len() < most_steps {
            let Some(step) = self.next_step(&classes, &left, forced.next()) else { break };
            let tolerance = classes.tolerance() + 8.0 * f64::EPSILON * least_error;
            let between = classes.split(step.character);
            decomposition.push(characters[step.character].name().into(), between, &classes);
            left[step.character] = false;
            steps.push(step);
            if classes.totals().held_out < least_error - tolerance {
                held_out_peak = steps.len();
                least_error = classes.totals().held_out;
            }
            progress.advance(1)?;
        }
        let names = characters.iter().map(|character| character.name().into()).collect();
        let order = steps.iter().map(|step| step.character).collect();
        Ok(Ranking { objective: self.objective, names, order, steps, held_out_peak, decomposition })
    }

    /// The next step among the characters that are `left`, or `None` if the ranking ends here.
    fn next_step(&self, classes: &Classes, left: &[bool], forced: Option<usize>) -> Option<Step> {
        let reached = classes.share(self.objective).zip(self.target_share);
        if forced.is_none()
            && reached.is_some_and(|(share, target)| !is_clearly_less(share, target))
        {
            return None;
        }
        let mut remaining = (0..left.len()).filter(|&character| left[character]);
        if forced.is_none() && classes.totals().squares == 0.0 {
            let goes_on =
                self.objective == Objective::InSample && self.min_gain.unwrap_or(0.0) == 0.0;
            let character = remaining.next().filter(|_| goes_on)?;
            let choice = Choice::NotRanked;
            return Some(Step { character, choice, candidates: vec![], ties: vec![] });
        }

        let gains = classes.gains(self.objective, left);
        let whole = classes.whole();
        let tolerance = classes.tolerance();
        let candidate = |character| Candidate { character, gain: gains[character] / whole.weight };
        let candidates: Vec<Candidate> = remaining.clone().map(candidate).collect();
        if let Some(character) = forced {
            return Some(Step { character, choice: Choice::Forced, candidates, ties: vec![] });
        }
        let best = remaining.clone().map(|character| gains[character]).reduce(f64::max)?;
        // Under `HeldOut` the chosen character must gain something, even if it ties with the best.
        let floor =
            if self.objective == Objective::HeldOut { tolerance } else { f64::NEG_INFINITY };
        if self.min_gain.is_some_and(|share| best + tolerance < share * whole.squares) {
            return None;
        }
        let mut tied = remaining.filter(|&c| gains[c] >= best - tolerance && gains[c] > floor);
        let character = tied.next()?;
        let choice = Choice::Best;
        Some(Step { character, choice, candidates, ties: tied.collect() })
    }
}

impl fmt::Display for SooRanker {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self.objective {
            Objective::InSample => "the ranking by in-sample gain",
            Objective::HeldOut => "the ranking by held-out gain",
        })?;
        let forced = (!self.forced.is_empty()).then(|| printable(&self.forced.join(" then ")));
        let options = [
            forced.map(|names| format!("starting with {names}")),
            self.max_steps.map(|steps| format!("to step {steps} at most")),
            self.target_share.map(|share| format!("until it reaches {}", percent(Some(share)))),
            self.min_gain.map(|share| format!("while a step adds {}", percent(Some(share)))),
        ];
        options.into_iter().flatten().try_for_each(|option| write!(out, ", {option}"))
    }
}
