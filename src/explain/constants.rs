//! The statistical constants of the model, each with its reason.
//!
//! "By trial" means the value that did best, or as well as any, on the public tables and the random
//! truths of the test suite. Limits on time and tolerances of iterations stand beside their code.

// The prior. The probability of an effect starts from pseudo-counts, which a table's own effects soon outweigh.

/// The pseudo-count of columns without an effect, and of those with one: a little firmer than
/// Laplace's 1 and 1, so that one real column does not vouch for its only neighbour.
pub(super) const PSEUDO_COLUMNS: f64 = 1.5;
/// The pseudo-count of absent interactions, beyond two for each candidate, against one that is present.
/// So about half of all tables are expected to have any, and fewer where the candidates are few.
pub(super) const PSEUDO_ABSENT_INTERACTIONS: f64 = 4.0;
/// The prior weights of the shapes: a random walk, a few steps, independent levels, and spikes. Most real curves
/// are continuous, and a factor can have only the last two. By trial.
pub(super) const SHAPE_WEIGHTS: [f64; 4] = [3.0, 0.5, 0.4, 0.2];
/// The prior probability of each size of a term: three quarters of that of the next smaller one. By trial.
pub(super) const SIZE_PRIOR: [f64; 8] = [0.278, 0.208, 0.156, 0.117, 0.088, 0.066, 0.050, 0.037];
/// The linear terms learn their sizes, and that prior counts as much as this many of them. By trial.
pub(super) const PSEUDO_SIZES: f64 = 1.8;
/// The smallest size, as the z² that it gives a slope. A smaller one could not be told from no effect,
/// and would let every useless column stay.
pub(super) const SMALLEST_SIZE: f64 = 3.0;
/// The largest size under the logit: four times the logistic noise's π²/3, since an effect that nearly separates
/// the classes is far larger than the noise. Under another link it is the response's variance.
pub(super) const LARGEST_LOGIT: f64 = 13.0;

// Bayes factors.

/// About the log Bayes factor of rows that show nothing. The sandwich discounts towards this, not 0.
pub(super) const NULL_LOG_BAYES_FACTOR: f64 = -1.0;
/// A term that a few rows carry is judged as by Student's t, with this many degrees of freedom for each
/// and for one more. It is over 1 since the variance is never less than the model's, which all rows estimate.
pub(super) const DF_OF_A_ROW: f64 = 2.0;
/// Dated rows are divided into this many blocks of time. Fewer would leave the sandwich variance too few
/// degrees of freedom, and more would be shorter than the memory of a noise that wanders.
pub(super) const TIME_BLOCKS: usize = 20;
/// A clear effect of k columns has a Bayes factor above this times k²·(m + 2), for m candidates. That is
/// a Bonferroni bound, and on noise it chooses something in about one table of a hundred.
pub(super) const CLEAR_ODDS: f64 = 2.0;
/// A figure is more than chance if it lies this many standard errors off: the three-sigma rule.
pub(super) const BEYOND_CHANCE: f64 = 3.0;
/// An interaction is fitted only if its posterior odds are this high, and one of its layers only if its
/// probability is. By trial.
pub(super) const LEAST_ODDS_OF_INTERACTION: f64 = 0.05;
pub(super) const LEAST_FOR_LAYER: f64 = 0.25;

// What is too small to matter. The noise of one row always is, since no test could show it.

/// With enough rows nearly everything is real, and nobody could read it all. So an effect is too small to
/// list if it is below both these fractions, of the variance and of the noise: z = 8 in 20,000 rows.
pub(super) const LEAST_OF_VARIANCE: f64 = 2e-4;
pub(super) const LEAST_OF_NOISE: f64 = 3e-3;
/// A table may miss an effect by this fraction of the effect's own squared error. By trial.
pub(super) const TABLE_ERROR: f64 = 0.1;
/// The nested view needs bins. Those that lose this fraction of a line are its four quarters.
pub(super) const LOST_AS_STEPS: f64 = 0.07;

// Links.

/// The log link must lower Akaike's criterion by this much, which is odds of about 150 to 1.
/// Effects that add are easier to read, and either link does where they are small.
pub(super) const LEAD_OF_LOG: f64 = 10.0;

// Rows enough.

/// A step or a bin of fewer rows would only follow single responses.
pub(super) const FEWEST_IN_A_BIN: f64 = 5.0;
/// An interaction's bins are halved only while it has this many rows for each cell, so that few new rows
/// fall into cells that were never seen.
pub(super) const ROWS_TO_A_CELL: f64 = 4.0;
/// Whole numbers may be mere codes if each has this many rows. With fewer, their levels could explain
/// little on new rows.
pub(super) const ROWS_TO_A_CODE: f64 = 3.0;
/// Fewer distinct rows than this are the runs of a planned experiment, whose replicates are independent. A
/// screening design of many columns repeats more than chance would have it, and seldom has over 24 runs.
pub(super) const FEWEST_SPECIMENS: usize = 25;
/// A cycle can be told from the trend only once a good fraction of it has come round again.
pub(super) const FEWEST_CYCLES: f64 = 1.5;
/// A row looks mistyped if it holds over this fraction of the variance, and the other rows' effects miss
/// over this fraction of it. It is then three times as far out as all the others together.
pub(super) const WILD_SHARE: f64 = 0.9;
