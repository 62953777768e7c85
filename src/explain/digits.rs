//! How many digits an explanation's figures are printed with.

use super::explanation::Explanation;
use crate::base::text::{grouped, significant};

/// The decimal position to which the response's figures are rounded.
#[derive(Clone, Copy)]
pub(crate) struct Digits(f64);

impl Digits {
    /// The highest that is at most a fiftieth of the response's standard deviation.
    pub(crate) fn of(found: &Explanation) -> Self {
        let deviation = found.decomposition().total().sqrt();
        let finest = if deviation > 0.0 { deviation / 50.0 } else { found.mean().abs() / 1e5 };
        Self(finest.log10().floor())
    }

    pub(crate) fn plain(self, value: f64) -> String {
        let unit = 10_f64.powf(self.0);
        match value.abs().log10().floor() - self.0 + 1.0 {
            digits if digits >= 1.0 => grouped(value, digits.min(16.0) as usize),
            _ if value.abs() >= unit / 2.0 && unit > 0.0 => grouped(unit.copysign(value), 1),
            _ => "0".into(),
        }
    }

    pub(crate) fn signed(self, shift: f64) -> String {
        let text = self.plain(shift);
        if shift > 0.0 && text != "0" { format!("+{text}") } else { text }
    }

    /// The mean, which has two digits at least, however small it is beside the spread.
    pub(crate) fn mean(self, mean: f64) -> String {
        let finest = (mean.abs().log10().floor() - 1.0).max(self.0 - 2.0);
        Self(self.0.min(finest)).plain(mean)
    }
}

/// A part under a link as its factor, with two digits of its distance from 1.
pub(crate) fn times(part: f64) -> String {
    let factor = part.exp().min(f64::MAX);
    match part.abs() {
        size if size < 0.1 => format!(
            "×{factor:.*}",
            (1.0 - size.log10().floor()).min(if size < 1e-9 { 2.0 } else { 6.0 }) as usize
        ),
        _ => format!("×{}", significant(factor, if factor < 1.0 { 2 } else { 3 })),
    }
}
