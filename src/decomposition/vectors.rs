//! The orthogonal vectors Eⱼx − Eⱼ₋₁x, whose mean squares are the terms of a decomposition.

use super::{VarianceDecomposition, in_cells};
use crate::base::error::Result;
use crate::base::moments::Centre;
use crate::base::real::Real;
use crate::engine::cells::cell_of_rows;
use crate::engine::chain::Depth;
use crate::engine::means::{spread, subtract, zeros};
use crate::input::character::columns_of;
use crate::input::codes::{Codes, Width};
use crate::input::observations::Values;
use crate::input::{Characters, Partition, Response};

impl VarianceDecomposition {
    /// The orthogonal vectors behind the terms: Eⱼx − Eⱼ₋₁x for each character, then the
    /// residual x − Eₙx. They add up to x − mean.
    ///
    /// A class of weight 0 takes the mean of its nearest coarser class.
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
        characters: &(impl Characters + ?Sized),
    ) -> Result<Vec<Vec<T>>> {
        let characters = &characters.characters();
        let observations = response.into().validate(characters)?;
        let values = observations.row_values("a set of component vectors")?;
        let rows = values.len();
        let overflow = |_| observations.explain_overflow();

        // The classes are found among the records: the cells if those are few, and else the rows.
        let (cells, partitions) = in_cells(&observations, characters);
        let records = cells.as_deref().map_or(observations, |cells| Values::Cells(cells).into());
        let cell_of_rows = cells.as_ref().map(|cells| Codes {
            width: Width::Word(cell_of_rows(&columns_of(characters), rows).into()),
            levels: cells.len(),
        });

        let mut depth = Depth::root(&records).map_err(overflow)?;
        let mut vectors = Vec::from_iter((0..=characters.len()).map(|_| zeros(rows)));
        let mut is_finite = true;
        for (partition, vector) in partitions.iter().zip(&mut vectors) {
            let finer = depth.refined(&records, partition).map_err(overflow)?;
            let pairs = finer.classes.iter().zip(&finer.parents);
            let differences =
                Vec::from_iter(pairs.map(|(class, &parent)| {
                    T::narrow(class.mean_difference(&depth.classes[parent]))
                }));
            is_finite &= T::floats(&differences).first_not_finite().is_none();
            let (differences, codes) =
                for_rows(differences, &finer.partition, cell_of_rows.as_ref());
            spread(&differences, codes, vector);
            depth = finer;
        }
        let centres = Vec::from_iter(depth.classes.into_iter().map(Centre::from));
        let (centres, codes) = for_rows(centres, &depth.partition, cell_of_rows.as_ref());
        let remainder = &mut vectors[characters.len()];
        subtract(values, &centres, codes, remainder);
        if is_finite && T::floats(remainder).first_not_finite().is_none() {
            Ok(vectors)
        } else {
            Err(observations.explain_overflow())
        }
    }
}

/// A figure for each class of `partition` as a table, with each row's position in it. If the
/// partition is one of cells, `cell_of_rows` leads to those.
fn for_rows<'a, X: Copy>(
    of_classes: Vec<X>,
    partition: &'a Partition,
    cell_of_rows: Option<&'a Codes>,
) -> (Vec<X>, &'a Codes) {
    match cell_of_rows {
        Some(cells) => (partition.class_indexes().map(|class| of_classes[class]).collect(), cells),
        None => (of_classes, &partition.codes),
    }
}
