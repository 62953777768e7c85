//! How a numeric effect changes within its bins, and beyond the numbers that it was fitted to.

use crate::input::codes::Codes;

/// Slopes are kept as the rise over the column's whole width, which no unit can make overflow.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slopes {
    pub(super) half_width: f64,
    /// The lowest and the highest number that was fitted, and the slope below and above them.
    pub(crate) range: [f64; 2],
    pub(super) beyond: [f64; 2],
    /// The numbers at which those slopes end.
    pub(super) reach: [f64; 2],
    /// Each bin's mean number, and its slope.
    pub(super) of_bins: Vec<(f64, f64)>,
}

impl Slopes {
    /// How far the effect at `number` is above that at the centre of its `bin`. A missing value has 0.
    #[inline]
    pub(crate) fn rise(&self, bin: usize, number: f64) -> f64 {
        let Some(&(centre, slope)) = self.of_bins.get(bin) else { return 0.0 };
        slope * self.distance(centre, number.clamp(self.range[0], self.range[1]))
            + self.rise_beyond(number)
    }

    /// Adds to each row's value its [`rise`](Self::rise).
    pub(super) fn add_rises(&self, values: &mut [f64], bins: &Codes, numbers: &[f64]) {
        for (row, (value, &number)) in values.iter_mut().zip(numbers).enumerate() {
            *value += self.rise(bins.get(row), number);
        }
    }

    /// Adds to each row's sum how much of its rise lies beyond the range.
    pub(super) fn add_rises_beyond(&self, sums: &mut [f64], numbers: &[f64]) {
        for (sum, &number) in sums.iter_mut().zip(numbers) {
            *sum += self.rise_beyond(number);
        }
    }

    #[inline]
    fn rise_beyond(&self, number: f64) -> f64 {
        let side = match self.range {
            [low, _] if number < low => 0,
            [_, high] if number > high => 1,
            _ => return 0.0,
        };
        let distance =
            self.distance(self.range[side], number.max(self.reach[0]).min(self.reach[1]));
        self.beyond[side] * distance
    }

    #[inline]
    fn distance(&self, from: f64, to: f64) -> f64 {
        (to / 2.0 - from / 2.0) / self.half_width
    }

    pub(super) fn rescale(&mut self, factor: f64) {
        let of_bins = self.of_bins.iter_mut().map(|(_, slope)| slope);
        for slope in of_bins.chain(&mut self.beyond) {
            *slope *= factor;
        }
    }

    /// A stored slope as the rise for each unit of the column.
    pub(super) fn per_unit(&self, slope: f64) -> f64 {
        (slope / 2.0 / self.half_width).clamp(f64::MIN, f64::MAX)
    }
}
