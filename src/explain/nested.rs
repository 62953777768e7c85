//! The paper's view of the chosen columns: nested classes, in the order of a [`SooRanker`].

use super::axis::Axis;
use super::effect::Effect;
use crate::base::error::Result;
use crate::decomposition::VarianceDecomposition;
use crate::decomposition::class_table::ClassTable;
use crate::decomposition::term::Term;
use crate::engine::Classes;
use crate::input::character::{Character, columns_of};
use crate::input::observations::Observations;
use crate::input::table::Table;
use crate::soo::SooRanker;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct NestedView {
    pub(super) decomposition: VarianceDecomposition,
    /// One of each for each term.
    pub(super) axes: Vec<Axis>,
    pub(super) importances: Vec<f64>,
    pub(super) class_table: ClassTable,
    pub(super) leading_depth: usize,
}

impl NestedView {
    /// `steps` are the bins that stand for the effects with slopes. `row_count` counts each row with
    /// its frequency.
    pub(super) fn new(
        effects: &[Effect],
        steps: &[Axis],
        observations: &Observations<'_>,
        table: &Table,
        row_count: f64,
    ) -> Result<Self> {
        let mut names = indexmap::IndexMap::<&str, f64>::new();
        for effect in effects {
            for name in &effect.columns {
                *names.entry(name).or_default() += effect.importance / effect.columns.len() as f64;
            }
        }
        let axis = |&name: &&str| {
            steps.iter().find(|axis| axis.name() == name).or(own_axis(effects, name))
        };
        let axes = Vec::from_iter(names.keys().filter_map(axis));
        let characters: Vec<Character> =
            axes.iter().map(|axis| axis.character(table)).collect::<Result<_>>()?;
        let root = Classes::new(observations, columns_of(&characters))?;
        let ranking =
            SooRanker::new().rank_classes(root, &characters, &vec![true; characters.len()])?;
        let terms = ranking.decomposition().terms();
        // Classes can be read while there are no more of them than a class has rows.
        let is_readable = |term: &&Term| (term.class_count() as f64).powi(2) <= row_count;
        let leading_depth = terms.iter().take_while(is_readable).count().max(1).min(terms.len());
        Ok(Self {
            decomposition: ranking.decomposition().clone(),
            axes: ranking.order().iter().map(|&at| axes[at].clone()).collect(),
            importances: ranking.order().iter().map(|&at| names[at]).collect(),
            class_table: ClassTable::fit(
                observations,
                &ranking.select(&characters)?[..leading_depth],
            )?,
            leading_depth,
        })
    }
}

/// The axis of the column `name` in the effect of the fewest columns that has it.
pub(super) fn own_axis<'a>(effects: &'a [Effect], name: &str) -> Option<&'a Axis> {
    let holders = effects.iter().filter_map(|effect| Some((effect.axes.len(), effect.axis(name)?)));
    holders.min_by_key(|(columns, _)| *columns).map(|(_, axis)| axis)
}
