//! The statistical constants of an explanation, each with its source.
//!
//! "By trial" means the value that did best, or as well as any, on the public tables and the random
//! truths of the test suite. Limits on time and tolerances of iterations stand beside their code.

// The prior. Its weights are imagined effects, which the table's own effects soon outweigh.

/// Columns without an effect, and with one: a little firmer than Laplace's 1 and 1, so that one real
/// column does not vouch for its only neighbour.
pub(super) const IMAGINED_COLUMNS: [f64; 2] = [1.5, 1.5];
/// Joint tables that are absent, beyond one for each candidate, and one that is there. So about half
/// of all tables are expected to have any, and fewer where the candidates are few.
pub(super) const IMAGINED_JOINT_TABLES: [f64; 2] = [4.0, 1.0];
/// A smooth curve, a walk, a few steps, independent levels, and a few points that stand out. Each is
/// half as likely as the simpler one before it, and the last two share a place.
pub(super) const IMAGINED_BENDS: [f64; 5] = [2.0, 1.0, 0.5, 0.25, 0.25];
/// Labels that all differ, and labels of which a few stand out. By trial.
pub(super) const IMAGINED_LABELS: [f64; 2] = [1.6, 0.4];
/// Each size of effect is this much as likely as the next smaller one. By trial.
pub(super) const SIZE_DECAY: f64 = 0.75;
/// The prior deviation of a smooth curve's straight terms, at which each varies about as much as its
/// first sine.
pub(super) const STRAIGHT: f64 = 1.5;
/// The smallest size, as the z² that it gives a slope. A smaller one could not be told from no effect,
/// and would let every useless column stay.
pub(super) const SMALLEST_SIZE: f64 = 3.0;

// Evidence.

/// About what rows give that show nothing. Doubt takes evidence towards this, and not towards 0.
pub(super) const EVIDENCE_OF_NOTHING: f64 = -1.0;
/// An effect that a few rows carry is judged as by Student's t, with this many degrees of freedom for
/// each and for one more. It is over 1 since the variance is never less than the model's, which all rows estimate.
pub(super) const FREEDOM_OF_A_ROW: f64 = 2.0;
/// A bin's noise is estimated as if it had this many more rows of the common noise. A variance from so
/// many is good to a third.
pub(super) const IMAGINED_EVEN_ROWS: f64 = 20.0;
/// A clear effect of k columns has a Bayes factor above this times k²·(rivals + 2). That is
/// Bonferroni's rule, and on noise it chooses something in about one table of a hundred.
pub(super) const CLEAR_ODDS: f64 = 2.0;
/// The t by which a log link must fit better: the one-sided 5% point. One wild row alone gives 1.
pub(super) const CLEARLY_BETTER: f64 = 1.645;
/// A figure is more than chance if it lies this many standard errors off: the three-sigma rule.
pub(super) const BEYOND_CHANCE: f64 = 3.0;
/// Backfitting closes this part of the gap between a line and a label in each sweep: one less the part
/// of the line's variance that the label explains. Above the upper figure that is quick enough. Below
/// the lower one the line is a function of the label, and its mean would only be its twin.
pub(super) const CLOSING: std::ops::Range<f64> = 0.005..0.7;
/// A joint table, or a layer of one, is fitted only if it is at least this likely. By trial.
pub(super) const HOPEFUL_TABLE: f64 = 0.05;
pub(super) const HOPEFUL_LAYER: f64 = 0.25;

// What is too small to matter. The noise of one row always is, since no test could show it.

/// With enough rows nearly everything is real, and nobody could read it all. So an effect is too
/// small to list if it is below the first of these parts of the variance and below the second of the
/// noise, which is z = 8 in 20,000 rows.
pub(super) const LEAST_SHARES: [f64; 2] = [2e-4, 3e-3];
/// A table may miss an effect by this part of the effect's own squared error. By trial.
pub(super) const TABLE_ERROR: f64 = 0.1;
/// The nested view needs bins. Those that lose this part of a line are its four quarters.
pub(super) const LOST_AS_STEPS: f64 = 0.07;

// Rows enough.

/// A step, a bin or a label's own slope of fewer rows would only follow single responses.
pub(super) const FEWEST_IN_A_BIN: f64 = 5.0;
/// A joint table is halved only while it has this many rows for each cell, so that few new rows fall
/// into cells that were never seen.
pub(super) const ROWS_TO_A_CELL: f64 = 4.0;
/// Whole numbers may be mere codes if each has this many rows. With fewer, their levels could explain
/// little on new rows.
pub(super) const ROWS_TO_A_CODE: f64 = 3.0;
/// A point of a long grid holds several numbers. So a flag counts as a cut of that grid even if this
/// part of the rows lies astride the cut.
pub(super) const ASTRIDE: f64 = 0.02;
/// A cycle can be told from the trend only once a good part of it has come round again.
pub(super) const FEWEST_CYCLES: f64 = 1.5;
/// A row looks mistyped if it holds over this part of the variance, and the other rows' effects miss
/// over this part of it. It is then three times as far out as all the others together.
pub(super) const WILD_SHARE: f64 = 0.9;
