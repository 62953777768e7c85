//! The printout of an explanation.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::effect::Effect;
use super::explanation::Explanation;
use super::reason::Reason;
use super::words::{Digits, flow};
use crate::base::text::{grouped, percent, printable};

/// The report keeps to this many letters in a line, unless a name alone is longer.
const WIDTH: usize = 100;
/// It describes this many effects, and sums up the rest.
const MOST_EFFECTS: usize = 12;

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_shares(out)?;
        if let Some((row, share)) = self.dominant_row {
            let share = percent(Some(share));
            write!(
                out,
                "\nRow index {row} alone holds {share} of the variance, which can hide real effects."
            )?;
        }
        let digits = Digits::of(self);
        let mean = digits.plain(self.mean);
        if self.effects.is_empty() {
            write!(out, "\n\nNo column is chosen, so every guess is the mean, {mean}.")?;
        } else {
            let [low, high] = [self.limits.0, self.limits.1].map(|limit| digits.plain(limit));
            write!(
                out,
                "\n\nA guess is the mean, {mean}, plus a shift from each effect, kept within {low} and {high}."
            )?;
            self.write_effects(out, digits)?;
        }
        self.write_left_out(out)
    }
}

impl Explanation {
    fn write_shares(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let method = match self.decomposition().cluster_count() {
            Some(count) => format!("cross-validated over {} clusters", grouped(count as f64, 16)),
            None => "cross-validated".into(),
        };
        out.write_str("Explained on new rows: ")?;
        let share = percent(self.share);
        match (self.share, self.standard_error) {
            (Some(_), Some(error)) => {
                // Rounded down to 0, it would claim certainty.
                write!(
                    out,
                    "{share} ({method}, standard error {})",
                    percent(Some(error.max(0.001)))
                )
            }
            (Some(_), None) => write!(out, "{share} ({method}, too few for a standard error)"),
            _ if self.decomposition().total() == 0.0 => {
                out.write_str("undefined, as the response is constant")
            }
            _ if self.decomposition().cluster_count().is_some() => {
                out.write_str("unknown, as 1 cluster gives no folds")
            }
            _ => out.write_str("unknown, as summaries give no folds"),
        }?;
        match &self.on_latest_rows {
            Some((date, share)) => write!(
                out,
                "\nOn the latest fifth by {}: {} of its own variance, from a fit to the earlier rows",
                printable(date),
                percent(Some(*share))
            ),
            None => Ok(()),
        }
    }

    fn write_effects(&self, out: &mut fmt::Formatter<'_>, digits: Digits) -> fmt::Result {
        let (listed, others) = self.effects.split_at(self.effects.len().min(MOST_EFFECTS));
        // A name too long for its column gets a line to itself.
        let widths = listed.iter().map(|effect| effect.title().width());
        let column = widths.filter(|&width| width <= WIDTH / 4).fold("effect".len(), usize::max);
        let indent = column + "  importance   ".len();
        write!(out, "\n\n{:column$}  importance   shift", "effect")?;
        for effect in listed {
            let title = effect.title();
            match column.checked_sub(title.width()) {
                Some(padding) => write!(out, "\n{title}{:padding$}", "")?,
                None => write!(out, "\n{title}\n{:column$}", "")?,
            }
            let error = effect
                .standard_error
                .filter(|_| listed.len() > 1)
                .map_or(String::new(), |error| format!("± {:.1}", 100.0 * error));
            let lines = effect.summary(digits, WIDTH - indent).join(&format!("\n{:indent$}", ""));
            write!(out, "{:>7} {error:6} {lines}", percent(Some(effect.importance)))?;
        }
        if !others.is_empty() {
            let together = percent(Some(others.iter().map(Effect::importance).sum()));
            let heading = format!("{} more, with {together} in all:", others.len());
            write_list(out, "\n", &heading, others.iter().map(Effect::title).collect())?;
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
        let heading = |reason: &Option<Reason>| match reason {
            Some(Reason::OverLimit) => "for the limit on columns:",
            Some(Reason::Covered { .. }) => "covered by the effects (share alone):",
            Some(Reason::TooSmall) => "too small to list:",
            Some(Reason::NoClearEffect) => "no clear effect:",
            Some(Reason::Identifier) => "identifiers:",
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
