//! What format 4 adds to the layout of format 3. It is frozen like that.

use serde::{Deserialize, Serialize};

use super::Loaded;
use super::format_3::{Twin, frozen};
use crate::explain::{Effect, Explanation, coefficient};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Additions {
    has_format_3_cap: bool,
    /// One for each effect.
    effects: Vec<EffectAdditions>,
}

#[derive(Serialize, Deserialize)]
struct EffectAdditions {
    is_control: bool,
    /// On the scale of the link.
    coefficients: Vec<Coefficient>,
    central_range: Option<[f64; 2]>,
}

frozen!(struct Coefficient = coefficient::Coefficient {
    level = level: Option<String>,
    baseline = baseline: Option<String>,
    estimate = estimate: f64,
    interval = interval: [f64; 2],
});

impl Additions {
    pub(super) fn of(found: &Explanation) -> Self {
        let of_effect = |effect: &Effect| EffectAdditions {
            is_control: effect.is_control,
            coefficients: effect.coefficients.clone().twin(),
            central_range: effect.central_range,
        };
        Self {
            has_format_3_cap: found.has_format_3_cap,
            effects: found.effects.iter().map(of_effect).collect(),
        }
    }

    pub(super) fn added_to(self, mut found: Explanation) -> Loaded {
        if self.effects.len() != found.effects.len() {
            return Err("list of effects");
        }
        found.has_format_3_cap = self.has_format_3_cap;
        for (effect, added) in found.effects.iter_mut().zip(self.effects) {
            effect.is_control = added.is_control;
            effect.coefficients = added.coefficients.twin();
            effect.central_range = added.central_range;
        }
        Ok(found)
    }
}
