//! The stored form of a cell table.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::error::Error;
use crate::base::moments::Moments;
use crate::base::stored::{Stored, load};
use crate::input::levels::Levels;
use crate::input::meaning::LabelKind;
use crate::input::observations::MOST_FREQUENCY;

#[derive(Serialize, Deserialize)]
struct CellTable<Character, Key> {
    #[serde(skip_deserializing)]
    version: u32,
    characters: Vec<Character>,
    cells: Vec<(Key, Moments)>,
}

/// Version 1 has a name and labels, without their kind.
type CharacterV1 = (String, Vec<Option<String>>);

impl Serialize for super::CellTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let characters = self.characters.iter().collect();
        let cells = self.keys.iter().zip(self.cells.iter().copied()).collect();
        CellTable { version: Self::VERSION, characters, cells }.serialize(serializer)
    }
}

impl<'de> Stored<'de> for super::CellTable {
    const NAME: &'static str = "CellTable";
    const VERSION: u32 = 2;
    const FIELDS: &'static [&'static str] = &["version", "characters", "cells"];

    fn from_fields<D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let table = if version == 1 {
            let CellTable { characters, cells, .. } = CellTable::deserialize(fields)?;
            let levels = |(name, labels): CharacterV1| {
                Levels::new(name, LabelKind::of_stored(&labels), labels)
            };
            let characters: Result<_, _> = characters.into_iter().map(levels).collect();
            characters.and_then(|characters| validate(characters, cells))
        } else {
            let CellTable { characters, cells, .. } = CellTable::deserialize(fields)?;
            validate(characters, cells)
        };
        table.map_err(D::Error::custom)
    }
}

impl<'de> Deserialize<'de> for super::CellTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer)
    }
}

fn validate(
    characters: Vec<Levels>,
    cells: Vec<(Box<[u32]>, Moments)>,
) -> Result<super::CellTable, Error> {
    let damaged = |reason| Err(Error::invalid("stored cell table", reason));
    let mut names = foldhash::HashSet::default();
    if let Some(twin) = characters.iter().find(|known| !names.insert(&known.name)) {
        return damaged(format!("`{}` is repeated", twin.name));
    }
    let mut table = super::CellTable { characters, ..Default::default() };
    for (index, (key, cell)) in cells.into_iter().enumerate() {
        let is_known = key.len() == table.characters.len()
            && key
                .iter()
                .zip(&table.characters)
                .all(|(&at, known)| (at as usize) < known.labels().len());
        let is_counted = cell.weight.fract() == 0.0
            && (1.0..=MOST_FREQUENCY - table.whole.weight).contains(&cell.weight);
        let is_spread = cell.squares == 0.0 || (cell.squares > 0.0 && cell.weight > 1.0);
        if !(is_known && is_counted && is_spread && cell.is_finite() && table.keys.insert(key)) {
            return damaged(format!("cell {index} is damaged"));
        }
        table.whole.merge(cell);
        table.cells.push(cell);
    }
    Ok(table)
}
