//! The printout of an explanation.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::digits::{Digits, importance_text};
use super::effect::Effect;
use super::explanation::{Explanation, OnNewRows};
use super::link::Link;
use super::reason::Reason;
use crate::base::text::{grouped, percent, printable};

/// The report keeps to this many letters in a line, unless a name alone is longer.
const WIDTH: usize = 100;
/// It describes this many effects, and sums up the rest.
const MOST_EFFECTS: usize = 12;
/// Rows that would show an effect of this share are enough for "no clear effect" to stand alone.
const SMALL_SHARE: f64 = 0.01;

#[derive(Default)]
pub(crate) struct GroupedEffects<'a> {
    pub(crate) shown: Vec<&'a Effect>,
    pub(crate) others: Vec<&'a Effect>,
    pub(crate) uncertain: Vec<&'a Effect>,
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_shares(out)?;
        self.write_remarks(out)?;
        let digits = Digits::of(self);
        let mean = digits.mean(self.mean());
        if self.effects.is_empty() {
            write!(out, "\n\nNo column is chosen, so every prediction is the mean, {mean}.")?;
        } else {
            self.write_rule(out, &mean, digits)?;
            self.write_effects(out, digits)?;
        }
        self.write_left_out(out)
    }
}

impl Explanation {
    fn write_shares(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let OnNewRows { share, standard_error, area, latest } = &self.on_new_rows;
        let method = match self.decomposition().cluster_count() {
            Some(count) => format!("cross-validated over {} clusters", grouped(count as f64, 16)),
            None => "cross-validated".into(),
        };
        write!(
            out,
            "Explained on new rows{}: ",
            if latest.is_some() { " of the same period" } else { "" }
        )?;
        match (share, standard_error) {
            // Rounded down to 0, the error would claim certainty.
            (Some(_), Some(error)) => {
                write!(
                    out,
                    "{} ({method}, standard error {})",
                    percent(*share),
                    percent(Some(error.max(0.001)))
                )
            }
            (Some(_), None) => {
                write!(out, "{} ({method}, too few for a standard error)", percent(*share))
            }
            _ if self.decomposition().total() == 0.0 => {
                out.write_str("undefined, as the response is constant")
            }
            _ if self.decomposition().cluster_count().is_some() => {
                out.write_str("unknown, as 1 cluster gives no folds")
            }
            _ => out.write_str("unknown, as summaries give no folds"),
        }?;
        if let Some(area) = area {
            write!(out, "\nAUC on new rows: {area:.3} (chance gives 0.5)")?;
        }
        match latest {
            Some((date, share)) => write!(
                out,
                "\nOn the latest fifth by {}: {} of its own variance, from a fit to the earlier rows",
                printable(date),
                percent(Some(*share))
            ),
            None => Ok(()),
        }
    }

    fn write_remarks(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((row, share)) = self.remarks.dominant_row {
            let outcome = if self.remarks.is_set_aside {
                "and looks mistyped, so it is set aside"
            } else {
                "so the share depends on it"
            };
            write!(
                out,
                "\nRow index {row} alone holds {} of the variance, {outcome}.",
                percent(Some(share))
            )?;
        }
        if let Some((row, share)) = self
            .remarks
            .worst_row
            .filter(|_| self.row_set_aside().is_some() || self.remarks.dominant_row.is_none())
        {
            let share = percent(Some(share));
            write!(
                out,
                "\nRow index {row} alone has most of the error: check its cells. Without it the share is {share}."
            )?;
        }
        match self.remarks.copies {
            0 => Ok(()),
            copies => write!(
                out,
                "\n{} rows are copies or replicates of others, and are clustered and held out with those.",
                grouped(copies as f64, 16)
            ),
        }
    }

    fn write_rule(&self, out: &mut fmt::Formatter<'_>, mean: &str, digits: Digits) -> fmt::Result {
        let limits = match self.limits() {
            (f64::MIN, f64::MAX) => String::new(),
            (low, f64::MAX) => format!(", and at least {}", digits.plain(low)),
            (f64::MIN, high) => format!(", and at most {}", digits.plain(high)),
            (low, high) => {
                format!(", kept within {} and {}", digits.plain(low), digits.plain(high))
            }
        };
        let odds = match self.link() {
            Link::Identity => {
                return write!(
                    out,
                    "\n\nA prediction is the mean, {mean}, plus a shift from each effect{limits}."
                );
            }
            Link::Log => "",
            Link::Logit => "with its odds ",
        };
        write!(
            out,
            "\n\nA prediction is the mean, {mean}, {odds}times a factor from each effect."
        )?;
        out.write_str(
            "\nA shift is what that factor adds to the predictions of its rows, on average.",
        )
    }

    /// The effects to show, which are the controls and at `most` so many clear ones, the other clear ones,
    /// and the uncertain ones.
    pub(crate) fn grouped_effects(&self, most: usize) -> GroupedEffects<'_> {
        let mut groups = GroupedEffects::default();
        for effect in &self.effects {
            if effect.is_control || (effect.is_clear && groups.shown.len() < most) {
                groups.shown.push(effect);
            } else if effect.is_clear {
                groups.others.push(effect);
            } else {
                groups.uncertain.push(effect);
            }
        }
        groups
    }

    /// Whether an effect varies over twice as much as the response, so that others must undo it. A line's 5th
    /// and 95th percentiles lie about √3 standard deviations from its mean.
    fn is_cancelled(&self, effect: &Effect) -> bool {
        let mut size = effect.typical(|entry| entry.shift);
        if let (Link::Identity, [first, .., last]) = (self.link(), &effect.outline()[..]) {
            size = size.max((last.value - first.value).abs() / 12_f64.sqrt());
        }
        size > 2.0 * self.decomposition().total().sqrt()
    }

    fn write_effects(&self, out: &mut fmt::Formatter<'_>, digits: Digits) -> fmt::Result {
        let GroupedEffects { shown: mut listed, others, mut uncertain } =
            self.grouped_effects(MOST_EFFECTS);
        let room = MOST_EFFECTS.saturating_sub(listed.len()).min(uncertain.len());
        listed.extend(uncertain.drain(..room));
        // A name too long for its column gets a line to itself.
        let widths = listed.iter().map(|effect| effect.title().width());
        let column =
            widths.filter(|&width| width <= WIDTH * 3 / 10).fold("effect".len(), usize::max);
        let indent = column + "  importance  ".len();
        if listed.len() > 1 {
            out.write_str("\nEach effect holds the other chosen columns fixed. Importance is its share of the fitted effects'\nvariance, and no Shapley share.")?;
        }
        if self.effects.len() > 1 && self.is_cancelled(&self.effects[0]) {
            out.write_str("\nThe largest effects mostly cancel, so read them together. The others matter more than they seem.")?;
        }
        if listed.iter().any(|effect| effect.axes.len() > 1) {
            out.write_str(
                "\nAn effect of A × B is what the combination adds to those of A and of B.",
            )?;
        }
        out.write_str("\n")?;
        if !listed.is_empty() {
            let heading = if self.link() == Link::Identity { "shift" } else { "shift (factor)" };
            write!(out, "\n{:column$}  importance  {heading}", "effect")?;
        }
        for effect in listed {
            let title = effect.title();
            match column.checked_sub(title.width()) {
                Some(padding) => write!(out, "\n{title}{:padding$}", "")?,
                None => write!(out, "\n{title}\n{:column$}", "")?,
            }
            let mut items = effect.summary(digits);
            if !effect.is_clear && effect.coefficients.is_empty() {
                items.insert(0, "uncertain".into());
            }
            let lines = wrapped(&items, WIDTH - indent, usize::MAX, indent);
            write!(out, "{:>12}  {lines}", importance_text(effect.importance))?;
        }
        for (effects, kind) in [(others, "more clear"), (uncertain, "uncertain")] {
            if !effects.is_empty() {
                let together =
                    importance_text(effects.iter().map(|effect| effect.importance).sum());
                let heading = format!("{} {kind}, with {together} in all:", effects.len());
                write!(
                    out,
                    "\n{}",
                    list(&heading, effects.iter().map(|effect| effect.title()).collect(), 2)
                )?;
            }
        }
        Ok(())
    }

    fn write_left_out(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.left_out.is_empty() {
            return Ok(());
        }
        out.write_str("\n\nLeft out")?;
        let mut columns = Vec::from_iter(self.reasons.iter().zip(&self.left_out));
        columns.sort_by(|left, right| right.0.partial_cmp(left.0).expect("finite shares"));
        let unclear = match self.remarks.unseen_share.filter(|&share| share > SMALL_SHARE) {
            Some(share) => format!(
                "no clear effect, but the rows are too few to rule out {:.0}% of the variance:",
                100.0 * share
            ),
            None => "no clear effect:".into(),
        };
        let heading = |reason: &Option<Reason>| match reason {
            Some(Reason::OverLimit) => "for the limit on columns:",
            Some(Reason::Covered { .. }) => "covered by the effects (share alone):",
            Some(Reason::TooSmall) => "too small to list:",
            Some(Reason::NoClearEffect) => &unclear,
            Some(Reason::Identifier) => "identifiers, or labels that hardly repeat:",
            None => "no reason was stored:",
        };
        for alike in columns.chunk_by(|left, right| heading(left.0) == heading(right.0)) {
            let item = |(reason, name): &(&Option<Reason>, &String)| match reason {
                Some(Reason::Covered { share_alone }) => {
                    format!("{} ({})", printable(name), percent(Some(*share_alone)))
                }
                _ => printable(name),
            };
            write!(out, "\n  {}", list(heading(alike[0].0), alike.iter().map(item).collect(), 4))?;
        }
        Ok(())
    }
}

/// As many `items` as fit two lines after a `heading`.
fn list(heading: &str, mut items: Vec<String>, indent: usize) -> String {
    items[0] = format!("{heading} {}", items[0]);
    wrapped(&items, WIDTH - " and 1,000 more".len() - 4, 2, indent)
}

/// The `items` with commas between them, in lines of at most this `width`. Those that do not fit are counted.
fn wrapped(items: &[String], width: usize, most_lines: usize, indent: usize) -> String {
    let mut text = String::new();
    let mut lines = 1;
    let mut used = 0;
    for (at, item) in items.iter().enumerate() {
        if at > 0 && used + item.width() < width {
            text += ", ";
        } else if at > 0 && lines < most_lines {
            text += &format!(",\n{:indent$}", "");
            lines += 1;
            used = 0;
        } else if at > 0 {
            return format!("{text} and {} more", grouped((items.len() - at) as f64, 16));
        }
        text += item;
        used += item.width() + 2;
    }
    text
}
