//! The stored forms of a class table.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Figures, Node, sort_nodes};
use crate::base::error::Error;
use crate::base::stored::{Stored, load};
use crate::input::levels::Levels;
use crate::input::meaning::LabelKind;
use crate::input::order::{arranged, reading_ranks};

#[derive(Serialize, Deserialize)]
struct ClassTable<Character, F> {
    #[serde(skip_deserializing)]
    version: u32,
    whole: F,
    layers: Vec<Layer<Character, F>>,
}

#[derive(Serialize, Deserialize)]
struct Layer<Character, F> {
    character: Character,
    classes: Vec<Node<F>>,
}

/// Version 2 has no cluster counts.
#[derive(Deserialize)]
struct FiguresV2 {
    size: f64,
    mean: f64,
    #[serde(rename = "gap")]
    centred_mean: f64,
    rows: Option<u64>,
    deviation: Option<f64>,
    error: Option<f64>,
}

/// Version 1 has sizes and means alone, and sorts labels as text.
#[derive(Deserialize)]
struct ClassTableV1 {
    size: f64,
    mean: f64,
    layers: Vec<LayerV1>,
}

#[derive(Deserialize)]
struct LayerV1 {
    name: String,
    labels: Vec<Option<String>>,
    classes: Vec<NodeV1>,
}

#[derive(Deserialize)]
struct NodeV1 {
    key: (u32, u32),
    size: f64,
    mean: f64,
}

impl Serialize for super::ClassTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let layers = self
            .layers
            .iter()
            .map(|layer| Layer { character: &layer.levels, classes: layer.classes.clone() });
        ClassTable { version: Self::VERSION, whole: self.whole, layers: layers.collect() }
            .serialize(serializer)
    }
}

impl<'de> Stored<'de> for super::ClassTable {
    const NAME: &'static str = "ClassTable";
    const VERSION: u32 = 3;
    const FIELDS: &'static [&'static str] = &["version", "whole", "layers", "size", "mean"];

    fn from_fields<D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
        let table = match version {
            1 => ClassTableV1::deserialize(fields)?.migrate().and_then(ClassTable::validate),
            2 => ClassTable::<_, FiguresV2>::deserialize(fields)?.validate(),
            _ => ClassTable::<_, Figures>::deserialize(fields)?.validate(),
        };
        table.map_err(D::Error::custom)
    }
}

impl<'de> Deserialize<'de> for super::ClassTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer)
    }
}

impl From<FiguresV2> for Figures {
    fn from(FiguresV2 { size, mean, centred_mean, rows, deviation, error }: FiguresV2) -> Self {
        Self { size, mean, centred_mean, rows, deviation, error, clusters: None }
    }
}

impl ClassTableV1 {
    fn migrate(self) -> Result<ClassTable<Levels, Figures>, Error> {
        let figures = |size, mean: f64| Figures {
            size,
            mean,
            centred_mean: mean - self.mean,
            rows: None,
            deviation: None,
            error: None,
            clusters: None,
        };
        let mut layers = Vec::new();
        let mut positions = vec![0];
        for (LayerV1 { name, labels, classes }, depth) in self.layers.into_iter().zip(1..) {
            let ranks = reading_ranks(labels.iter().map(Option::as_deref));
            let kind = LabelKind::of_stored(&labels);
            let node = |NodeV1 { key: (parent, level), size, mean }| {
                let key = (*positions.get(parent as usize)?, *ranks.get(level as usize)?);
                Some(Node { key, figures: figures(size, mean) })
            };
            let nodes: Vec<_> = classes.into_iter().map(node).collect();
            if nodes.contains(&None) {
                return Err(damaged(depth));
            }
            let classes;
            (classes, positions) = sort_nodes(nodes);
            let character = Levels::new(name, kind, arranged(labels, &ranks))?;
            layers.push(Layer { character, classes });
        }
        Ok(ClassTable { version: 1, whole: figures(self.size, self.mean), layers })
    }
}

impl<F: Into<Figures>> ClassTable<Levels, F> {
    fn validate(self) -> Result<super::ClassTable, Error> {
        let whole: Figures = self.whole.into();
        if !whole.is_sound(whole.size) {
            return Err(damaged(0));
        }
        let mut layers = Vec::new();
        let mut parent_sizes = vec![whole.size];
        for (Layer { character, classes }, depth) in self.layers.into_iter().zip(1..) {
            let node = |node: Node<F>| Node { key: node.key, figures: node.figures.into() };
            let classes = Vec::from_iter(classes.into_iter().map(node));
            // The children must add up to their parent. Shares are summed, as sizes could overflow.
            let mut shares = vec![0.0; parent_sizes.len()];
            for &Node { key: (parent, level), figures } in &classes {
                let parent = parent as usize;
                let is_known = (level as usize) < character.labels().len();
                if !(is_known && parent < shares.len() && figures.is_sound(whole.size)) {
                    return Err(damaged(depth));
                }
                shares[parent] += figures.size / parent_sizes[parent];
            }
            let adds_up = shares.iter().all(|share: &f64| (share - 1.0).abs() <= 1e-6);
            if !(adds_up && classes.is_sorted_by(|left, right| left.key < right.key)) {
                return Err(damaged(depth));
            }
            parent_sizes = classes.iter().map(|class| class.figures.size).collect();
            layers.push(super::ClassLayer::new(character, classes));
        }
        Ok(super::ClassTable { whole, layers })
    }
}

fn damaged(depth: usize) -> Error {
    Error::invalid("stored class table", format!("depth {depth} is damaged"))
}
