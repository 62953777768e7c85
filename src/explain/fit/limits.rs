//! The lowest and the highest guess.
//!
//! A sum of shifts can overshoot: a rate comes out below 0, or a price below any that was seen.
//! The rows that overshoot then share one guess, their own mean, as they would in an isotonic
//! regression of the response on the sum.

/// The floor and the ceiling for the sums of shifts `guesses` of rows with these `values`.
/// `deviation` is that of the noise.
pub(super) fn limits(
    guesses: &[f64],
    values: &[f64],
    weights: &[f64],
    deviation: f64,
) -> (f64, f64) {
    let rows = |sign: f64| {
        let rows = guesses.iter().zip(values).zip(weights).filter(|(_, weight)| **weight > 0.0);
        rows.map(move |((guess, value), &weight)| [sign * guess, sign * value, weight])
    };
    let (floor, ceiling) = (floor(rows(1.0), deviation), -floor(rows(-1.0), deviation));
    (floor.min(ceiling), ceiling.max(floor))
}

fn floor(rows: impl Iterator<Item = [f64; 3]> + Clone, deviation: f64) -> f64 {
    let lower = |[guess, value]: [f64; 2], row: [f64; 3]| [guess.min(row[0]), value.min(row[1])];
    let [lowest_guess, lowest_value] = rows.clone().fold([f64::INFINITY; 2], lower);
    if lowest_guess > lowest_value {
        return lowest_guess;
    }
    // One imagined row keeps the floor off the very edge, as Laplace's rule does for a rate.
    let (mut total_weight, mut floor) = (1.0, lowest_value + deviation);
    let mut low = Vec::from_iter(rows.filter(|row| row[0] < lowest_value + 2.0 * deviation));
    low.sort_unstable_by(|left, right| left[0].total_cmp(&right[0]));
    for tied in low.chunk_by(|left, right| left[0] == right[0]) {
        if tied[0][0] >= floor {
            break;
        }
        for [_, value, weight] in tied {
            total_weight += weight;
            floor += (value - floor) * weight / total_weight;
        }
        if floor <= tied[0][0] {
            return tied[0][0];
        }
    }
    floor
}
