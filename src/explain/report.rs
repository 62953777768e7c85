//! The printout of an explanation.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::digits::{Digits, importance_text};
use super::effect::Effect;
use super::explanation::{Explanation, OnNewRows};
use super::link::Link;
use super::reason::Reason;
use super::words::flow;
use crate::base::sorting::sorted_by;
use crate::base::text::{grouped, percent, printable};

/// The report keeps to this many letters in a line, unless a name alone is longer.
const WIDTH: usize = 100;
/// It describes this many effects, and sums up the rest.
const MOST_EFFECTS: usize = 12;
/// Joint effects of less than this share of the variance are only named.
const LEAST_JOINT_SHARE: f64 = 0.0005;
/// Rows that would show an effect of this share are enough for "no clear effect" to stand alone.
const SMALL_SHARE: f64 = 0.01;

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_shares(out)?;
        self.write_remarks(out)?;
        let digits = Digits::of(self);
        let mean = digits.mean(self.mean());
        if self.effects.is_empty() {
            write!(out, "\n\nNo column is chosen, so every guess is the mean, {mean}.")?;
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
            write!(out, "\nArea under the ROC curve on new rows: {area:.3} (chance gives 0.5)")?;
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
            let outcome = match self.remarks.is_set_aside {
                true => "and looks mistyped, so it is set aside",
                false => "so the share depends on it",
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
                "\n{} rows are copies of others. They add no evidence, and are held out with those.",
                grouped(copies as f64, 16)
            ),
        }
    }

    fn write_rule(&self, out: &mut fmt::Formatter<'_>, mean: &str, digits: Digits) -> fmt::Result {
        let (low, high) = self.limits();
        let limits = match (low > f64::MIN, high < f64::MAX) {
            (true, true) => {
                format!(", kept within {} and {}", digits.plain(low), digits.plain(high))
            }
            (true, false) => format!(", and at least {}", digits.plain(low)),
            (false, true) => format!(", and at most {}", digits.plain(high)),
            (false, false) => String::new(),
        };
        let shifts = "A shift is what that factor adds to the guesses of its rows, on average.";
        match self.link() {
            Link::Identity => write!(
                out,
                "\n\nA guess is the mean, {mean}, plus a shift from each effect{limits}."
            ),
            Link::Log => write!(
                out,
                "\n\nA guess is the mean, {mean}, times a factor from each effect.\n{shifts}"
            ),
            Link::Logit => write!(
                out,
                "\n\nA guess is the mean, {mean}, with its odds times a factor from each effect.\n{shifts}"
            ),
        }
    }

    /// The clear effects to show, of which there are at `most` so many, the other clear ones, and the
    /// uncertain ones.
    pub(crate) fn grouped_effects(&self, most: usize) -> [Vec<&Effect>; 3] {
        let least = (LEAST_JOINT_SHARE * self.decomposition().total()).sqrt();
        let [mut shown, mut others, mut uncertain] = [vec![], vec![], vec![]];
        for effect in &self.effects {
            let is_slight = effect.axes.len() > 1 && effect.typical(|entry| entry.shift) < least;
            match effect.is_clear {
                false => uncertain.push(effect),
                true if is_slight || shown.len() == most => others.push(effect),
                true => shown.push(effect),
            }
        }
        [shown, others, uncertain]
    }

    /// Whether an effect varies over twice as much as the response, so that others must undo it.
    /// Its variance is not stored. But n rows that span a height h have a variance of at least h²/2n.
    fn is_cancelled(&self, effect: &Effect) -> bool {
        let corners = effect.present().filter_map(|entry| effect.corners(entry)).flatten();
        let parts = corners.map(|corner| corner.part).filter(|_| self.link() == Link::Identity);
        let height = parts.clone().fold(0.0, f64::max) - parts.fold(0.0, f64::min);
        let within = height / (2.0 * effect.row_count() as f64).sqrt();
        effect.typical(|entry| entry.shift).max(within) > 2.0 * self.decomposition().total().sqrt()
    }

    fn write_effects(&self, out: &mut fmt::Formatter<'_>, digits: Digits) -> fmt::Result {
        let [listed, others, uncertain] = self.grouped_effects(MOST_EFFECTS);
        // A name too long for its column gets a line to itself.
        let widths = listed.iter().map(|effect| effect.title().width());
        let column =
            widths.filter(|&width| width <= WIDTH * 3 / 10).fold("effect".len(), usize::max);
        let indent = column + "  importance   ".len();
        if listed.len() > 1 {
            out.write_str("\nEach effect holds the other chosen columns fixed. Importance is its part of the explained variance.")?;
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
            write!(out, "\n{:column$}  importance   {heading}", "effect")?;
        }
        for effect in listed {
            let title = effect.title();
            match column.checked_sub(title.width()) {
                Some(padding) => write!(out, "\n{title}{:padding$}", "")?,
                None => write!(out, "\n{title}\n{:column$}", "")?,
            }
            let error = match effect.standard_error.map(|error| 100.0 * error) {
                Some(error) if error >= 9.95 => format!("± {error:.0}"),
                Some(error) if error >= 0.05 => format!("± {error:.1}"),
                _ => String::new(),
            };
            let lines = effect.summary(digits, WIDTH - indent).join(&format!("\n{:indent$}", ""));
            write!(out, "{:>7} {error:6} {lines}", importance_text(effect.importance))?;
        }
        for (effects, kind) in [(others, "more clear"), (uncertain, "uncertain")] {
            if !effects.is_empty() {
                let together =
                    importance_text(effects.iter().map(|effect| effect.importance).sum());
                let heading = format!("{} {kind}, with {together} in all:", effects.len());
                write_list(
                    out,
                    "\n",
                    &heading,
                    effects.iter().map(|effect| effect.title()).collect(),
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
        let columns = Vec::from_iter(self.reasons.iter().zip(&self.left_out));
        let columns =
            sorted_by(columns, |left, right| right.0.partial_cmp(left.0).expect("finite shares"));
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
            write_list(out, "\n  ", heading(alike[0].0), alike.iter().map(item).collect())?;
        }
        Ok(())
    }
}

/// Writes as many `items` as fit two lines, and counts the rest.
fn write_list(
    out: &mut fmt::Formatter<'_>,
    start: &str,
    heading: &str,
    mut items: Vec<String>,
) -> fmt::Result {
    items[0] = format!("{heading} {}", items[0]);
    let lines = flow(&items, WIDTH - " and 1,000 more".len() - 4);
    let shown = &lines[..lines.len().min(2)];
    write!(
        out,
        "{start}{}",
        Vec::from_iter(shown.iter().map(|line| line.join(", "))).join(&format!(",{start}  "))
    )?;
    match items.len() - shown.iter().map(|line| line.len()).sum::<usize>() {
        0 => Ok(()),
        more => write!(out, " and {} more", grouped(more as f64, 16)),
    }
}
