//! The result of the search.

use std::fmt;

use super::columns::{Column, Columns};
use super::model::Model;
use super::pooling::Fit;
use crate::base::error::Result;
use crate::base::text::{Grid, exact, percent, printable};
use crate::decomposition::VarianceDecomposition;
use crate::decomposition::class_table::{ClassTable, Prediction};
use crate::decomposition::term::Term;
use crate::engine::Classes;
use crate::input::bins::Bins;
use crate::input::character::{Character, columns_of};
use crate::input::observations::Observations;
use crate::input::table::Table;
use crate::soo::SooRanker;

/// The leading depth is the first to reach this part of the highest held-out share.
const NEARLY_ALL: f64 = 0.95;
/// How many edges `Display` lists for a column.
const MOST_LISTED_EDGES: usize = 8;
/// How many of the columns left out it names.
const MOST_LISTED_NAMES: usize = 20;

/// What an [`Explainer`](crate::Explainer) found: one partition of the rows, and how much it
/// explains on new ones.
///
/// `Display` prints that share, the chosen columns with their cuts, and the leading classes in
/// words. With the `serde` feature it stores and loads whole.
///
/// ```
/// use condmean::{Explainer, Table};
///
/// let weight: Vec<f64> = (0..100).map(f64::from).collect();
/// let postage: Vec<f64> = (0..100).map(|grams| if grams < 20 { 1.0 } else { 3.0 }).collect();
/// let table = Table::new().with_numbers("weight", &weight)?;
/// let found = Explainer::new().explain(&postage, &table, ["weight"])?;
/// assert!(found.to_string().contains("weight < 20: 20 rows, mean 1"));
///
/// let leading = &found.class_table().contributors(found.leading_depth())?[0];
/// assert_eq!((leading.labels[0], leading.standard_deviation), (Some("< 20"), Some(0.0)));
/// # Ok::<(), condmean::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    pub(super) decomposition: VarianceDecomposition,
    /// One for each term.
    pub(super) importances: Vec<f64>,
    pub(super) class_table: ClassTable,
    pub(super) leading_depth: usize,
    /// Of the numeric columns that were chosen.
    pub(super) bins: Vec<(String, Bins)>,
    pub(super) left_out: Vec<String>,
    /// The cross-validated share and its standard error.
    pub(super) on_new_rows: Option<(f64, f64)>,
    pub(super) model: Model,
}

impl Explanation {
    pub(super) fn new(
        observations: &Observations<'_>,
        columns: &Columns<'_>,
        fit: &Fit,
        on_new_rows: Option<(f64, f64)>,
    ) -> Result<Self> {
        let (mut characters, mut bins) = (Vec::new(), Vec::new());
        let mut is_left_out = vec![true; columns.all.len()];
        for refinement in fit.effects.iter().map(|effect| &effect.refinement) {
            is_left_out[refinement.column] = false;
            characters.push(match &columns.all[refinement.column] {
                Column::Labels(character) | Column::Identifier(character) => {
                    Character::clone(character)
                }
                Column::Ordered(column) => {
                    let own = column.bins(&refinement.cuts)?;
                    let character = column.numbers.binned(&own)?;
                    bins.push((character.name().into(), own));
                    character
                }
            });
        }
        let root = Classes::new(observations, columns_of(&characters))?;
        let ranking =
            SooRanker::new().rank_classes(root, &characters, &vec![true; characters.len()])?;
        let left_out =
            columns.names.iter().zip(is_left_out).filter(|(_, is_left_out)| *is_left_out);
        let importances = fit.importances(columns.all.len());
        let importance = |&chosen: &usize| importances[fit.effects[chosen].refinement.column];
        Ok(Self {
            importances: ranking.order().iter().map(importance).collect(),
            class_table: ClassTable::fit(observations, &ranking.select(&characters)?)?,
            leading_depth: leading_depth(ranking.decomposition().terms()),
            decomposition: ranking.decomposition().clone(),
            bins,
            left_out: left_out.map(|(name, _)| name.clone()).collect(),
            on_new_rows,
            model: Model::new(fit, columns, &characters)?,
        })
    }

    /// The share of the variance that [`predict`](Self::predict) explains on new rows, or new
    /// clusters: 1 − Σ w·(x − guess)² / Σ w·(x − mean)², where each guess comes from a whole
    /// search that never saw the row. If nothing was chosen, it is the share of the mean alone.
    ///
    /// `None` for summarised rows, a constant response or a single cluster.
    #[must_use]
    pub fn cross_validated_share(&self) -> Option<f64> {
        self.on_new_rows.map(|(share, _)| share)
    }

    /// The standard error of that share.
    #[must_use]
    pub fn standard_error(&self) -> Option<f64> {
        self.on_new_rows.map(|(_, error)| error)
    }

    /// A term for each chosen column, in the order of a [`SooRanker`].
    ///
    /// These rows chose the columns and the cuts, so every share in it flatters, even the held-out
    /// ones. For the answer, see [`cross_validated_share`](Self::cross_validated_share).
    #[must_use]
    pub fn decomposition(&self) -> &VarianceDecomposition {
        &self.decomposition
    }

    /// For each term, its column's part of what is explained. The parts add up to 1.
    ///
    /// A [guess](Self::predict) is the mean plus some shifts, and each counts by its variance over
    /// the rows. A main effect counts for its column, and a step of the search equally for the
    /// columns that define its classes. Unlike a term, an importance does not grow by chance as
    /// the classes get small. Columns that overlap share their part, and the one that the search
    /// took first gets the most.
    ///
    /// ```
    /// use condmean::{Character, Explainer, Table};
    ///
    /// let bit = |name, bit: u32| Character::new(name, (0..400).map(|row| row >> bit & 1));
    /// let table = Table::new().with_character(bit("ones", 0)?)?.with_character(bit("twos", 1)?)?;
    /// let x: Vec<f64> = (0..400).map(|row| f64::from(row % 4)).collect();
    /// let found = Explainer::new().explain(&x, &table, ["ones", "twos"])?;
    /// assert_eq!(found.decomposition().terms()[0].name(), "twos");
    /// assert!((found.importances()[0] - 0.8).abs() < 0.01);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    #[must_use]
    pub fn importances(&self) -> &[f64] {
        &self.importances
    }

    /// The final bins of a numeric column that was chosen.
    #[must_use]
    pub fn bins(&self, name: &str) -> Option<&Bins> {
        self.bins.iter().find(|(known, _)| known == name).map(|(_, bins)| bins)
    }

    /// The columns that were offered but not chosen, in the order given.
    #[must_use]
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// The classes at every depth of the decomposition, with their own means and spreads.
    /// [`ClassTable::contributors`] lists those that drive it.
    #[must_use]
    pub fn class_table(&self) -> &ClassTable {
        &self.class_table
    }

    /// The depth at which `Display` and the picture show the classes: the first that reaches 95% of
    /// the highest held-out share. Deeper classes are many and small, and add little.
    #[must_use]
    pub fn leading_depth(&self) -> usize {
        self.leading_depth
    }

    /// Guesses new rows. Columns are found by name, and numbers are given as they are: keep
    /// an `f32` column `f32`, since `4.1_f32` widened is below a cut at 4.1.
    ///
    /// The `mean` is the same for all the rows of a class, but is not the class's own: it is
    /// pooled with the classes that share its levels, the more so the smaller the class. A level
    /// or a gap that was never seen adds nothing, and the other columns still count. `depth` and
    /// `size` are those of the row's deepest class in the [`class_table`](Self::class_table).
    ///
    /// # Errors
    /// A chosen column is absent or of the other kind, or as for [`ClassTable::predict`].
    ///
    /// ```
    /// use condmean::{Explainer, Table};
    ///
    /// let weight: Vec<f64> = (0..100).map(f64::from).collect();
    /// let postage: Vec<f64> = (0..100).map(|grams| if grams < 20 { 1.0 } else { 3.0 }).collect();
    /// let table = Table::new().with_numbers("weight", &weight)?;
    /// let found = Explainer::new().explain(&postage, &table, ["weight"])?;
    ///
    /// let guesses = found.predict(&Table::new().with_numbers("weight", &[Some(250.0), None])?)?;
    /// assert!((guesses[0].mean - 3.0).abs() < 1e-9 && (guesses[1].mean - 2.6).abs() < 1e-9);
    /// assert_eq!([guesses[0].depth, guesses[1].depth], [1, 0]);
    /// # Ok::<(), condmean::Error>(())
    /// ```
    pub fn predict(&self, table: &Table) -> Result<Vec<Prediction>> {
        let character = |name: &str| match self.bins(name) {
            Some(bins) => table.column(name)?.binned(bins),
            None => table.character(name).cloned(),
        };
        let characters: Vec<Character> =
            self.model.names().map(character).collect::<Result<_>>()?;
        let classes = match characters.is_empty() {
            true => vec![self.class_table.predict_row(&[])?; table.row_count()],
            false => self.class_table.predict(&characters)?,
        };
        let guesses = self.model.guesses(&characters, table.row_count())?;
        Ok(classes
            .into_iter()
            .zip(guesses)
            .map(|(class, mean)| Prediction { mean, ..class })
            .collect())
    }

    fn cuts_in_words(&self, name: &str) -> String {
        let list = |edges: &[f64]| Vec::from_iter(edges.iter().copied().map(exact)).join(", ");
        match self.bins(name).map(Bins::edges) {
            None => String::new(),
            Some([]) => "only whether it is missing".into(),
            Some(edges) if edges.len() <= MOST_LISTED_EDGES => list(edges),
            Some(edges) => {
                let last = exact(edges[edges.len() - 1]);
                format!("{}, … {last} ({} cuts)", list(&edges[..3]), edges.len())
            }
        }
    }
}

fn leading_depth(terms: &[Term]) -> usize {
    let shares = || terms.iter().filter_map(Term::held_out_share);
    let enough = NEARLY_ALL * shares().fold(0.0, f64::max);
    terms.len().min(1 + shares().position(|share| share >= enough).unwrap_or(0))
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.on_new_rows {
            Some((share, error)) => {
                let [share, error] = [share, error].map(|figure| percent(Some(figure)));
                write!(
                    out,
                    "Explained on new rows: {share} (cross-validated, standard error {error})"
                )?;
            }
            None if self.decomposition.total() == 0.0 => {
                out.write_str("Explained on new rows: undefined, as the response is constant")?;
            }
            None => out.write_str(
                "Explained on new rows: unknown, as summaries or a single cluster give no folds",
            )?,
        }
        let terms = self.decomposition.terms();
        if terms.is_empty() {
            out.write_str("\n\nNo column explains more than chance would.")?;
        } else {
            let mut grid = Grid::new([
                "step",
                "<column",
                "importance",
                "classes",
                "term in sample",
                "<cut at",
            ]);
            for ((step, term), &importance) in (1..).zip(terms).zip(&self.importances) {
                grid.row([
                    format!("{step}"),
                    term.name().into(),
                    percent(Some(importance)),
                    term.class_count().to_string(),
                    percent(term.share()),
                    self.cuts_in_words(term.name()),
                ]);
            }
            write!(out, "\n\n{grid}")?;
        }
        let (listed, others) = self.left_out.split_at(self.left_out.len().min(MOST_LISTED_NAMES));
        if !listed.is_empty() {
            write!(out, "\n\nLeft out: {}", printable(&listed.join(", ")))?;
        }
        if !others.is_empty() {
            write!(out, " and {} more", others.len())?;
        }
        self.class_table.write_leading(out, self.leading_depth)
    }
}
