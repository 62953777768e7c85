//! How many digits an explanation's figures are printed with.

use super::explanation::Explanation;
use super::link::Link;
use crate::base::text::{grouped, percent, significant};

/// The decimal positions to which figures are rounded.
#[derive(Clone, Copy)]
pub(crate) struct Digits {
    /// That of a figure in the response's units, as a power of ten.
    position: f64,
    /// The decimals of a factor, which make it about as fine.
    decimals: usize,
}

impl Digits {
    /// The highest that are at most a fiftieth of the response's standard deviation.
    pub(crate) fn of(found: &Explanation) -> Self {
        let deviation = found.decomposition().total().sqrt();
        let mean = found.mean().abs();
        let finest = if deviation > 0.0 { deviation / 50.0 } else { mean / 1e5 };
        let decimals = match found.link() {
            Link::Log => (mean / finest).log10().ceil().clamp(2.0, 15.0) as usize,
            _ => 2,
        };
        Self { position: finest.log10().floor(), decimals }
    }

    pub(crate) fn plain(self, value: f64) -> String {
        let unit = 10_f64.powf(self.position);
        match value.abs().log10().floor() - self.position + 1.0 {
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
        let finest = (mean.abs().log10().floor() - 1.0).max(self.position - 2.0);
        Self { position: self.position.min(finest), ..self }.plain(mean)
    }

    /// An effect's value under a link as its factor.
    pub(crate) fn factor(self, value: f64) -> String {
        match value.exp().min(f64::MAX) {
            factor if factor < 0.1 => format!("×{}", significant(factor, 2)),
            factor if factor < 10.0 => format!("×{factor:.*}", self.decimals),
            factor => format!("×{}", grouped(factor, 3)),
        }
    }

    /// A slope under a link as its factor. Many steps multiply, so it keeps two digits of its
    /// distance from 1.
    pub(super) fn rate(self, slope: f64) -> String {
        let decimals = (1.0 - slope.abs().log10().floor()).clamp(2.0, 15.0) as usize;
        Self { decimals, ..self }.factor(slope)
    }
}

/// An importance is never rounded to nothing: beside two columns that cancel, a large effect has little.
pub(crate) fn importance_text(importance: f64) -> String {
    if importance < 0.0005 { "<0.1%".into() } else { percent(Some(importance)) }
}
