//! At any magnitude a call gives finite figures or an error, and what it gives can be stored.

use condmean::{Bins, CellTable, Character, ClassTable, Partition, Response};
use proptest::prelude::*;

use crate::support::*;

fn magnitude() -> impl Strategy<Value = f64> {
    let sizes =
        &[0.0, 5e-324, 1e-310, 1e-200, 1e-150, 0.1, 1.0, 1e9, 1e150, 1e154, 1e200, 1e307][..];
    prop_oneof![20 => (prop::sample::select(sizes), 1..4).prop_map(|(size, times)| size * f64::from(times)), 1 => Just(f64::MAX)]
}

/// Each row's value, sampling weight, frequency and class.
pub fn rows() -> impl Strategy<Value = Vec<(f64, f64, f64, u32)>> {
    let value = (magnitude(), any::<bool>())
        .prop_map(|(size, is_negative)| if is_negative { -size } else { size });
    let frequency = prop::sample::select(&[0.0, 1.0, 2.0, 1e9, 4e15][..]);
    prop::collection::vec((value, magnitude(), frequency, 0..3_u32), 1..6)
}

#[cfg(feature = "serde")]
pub fn check_loads<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) {
    let text = serde_json::to_string(value).unwrap();
    let loaded: T = serde_json::from_str(&text).unwrap();
    let loaded: T = postcard::from_bytes(&postcard::to_stdvec(&loaded).unwrap()).unwrap();
    assert_eq!(serde_json::to_string(&loaded).unwrap(), text);
}

#[cfg(not(feature = "serde"))]
pub fn check_loads<T>(_: &T) {}

proptest! {
    #![proptest_config(config(2000))]

    #[test]
    fn class_tables(rows in rows()) {
        let (x, weights, counts, classes): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = rows.into_iter().collect();
        let (plain, clusters) = (Response::new(&x), Partition::from_labels((0..x.len()).map(|row| row / 2)).unwrap());
        let characters = characters(&[classes, (0..x.len() as u32).map(|row| row % 2).collect()]);
        for response in [plain, plain.frequencies(&counts).clusters(&clusters), plain.sampling_weights(&weights)] {
            let Ok(table) = ClassTable::new(response, &characters) else { continue };
            for class in (0..=2).flat_map(|depth| table.classes(depth).unwrap()) {
                let spreads = class.standard_deviation.into_iter().chain(class.standard_error);
                prop_assert!(spreads.chain([class.size, class.mean, class.contribution]).all(f64::is_finite));
            }
            let text = table.to_string();
            prop_assert!(!text.contains("NaN") && !text.contains("inf"), "{text}");
            check_loads(&table);
        }
    }

    #[test]
    fn cell_tables(chunks in prop::collection::vec(rows(), 1..5)) {
        let mut table = CellTable::new();
        for rows in chunks {
            let (x, _, counts, classes): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = rows.into_iter().collect();
            let before = format!("{table:?}");
            if table.push(Response::new(&x).frequencies(&counts), &characters(&[classes])).is_err() {
                prop_assert_eq!(format!("{table:?}"), before);
            }
            check_loads(&table);
        }
    }

    #[test]
    fn bins(rows in rows(), count in 1..7_usize) {
        let (x, weights, _, _): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = rows.into_iter().collect();
        let fitted = [Bins::quantiles(&x, count).unwrap(), Bins::equal_widths(&x, count).unwrap()];
        for bins in fitted.into_iter().chain(Bins::weighted_quantiles(&x, &weights, count)) {
            prop_assert!(bins.edges().len() < count && Bins::from_edges(bins.edges()).is_ok());
            check_loads(&bins);
        }
    }
}

#[test]
fn a_chunk_that_overflows_with_the_earlier_ones_is_refused() {
    let (mut table, class) =
        (CellTable::new(), |label| [Character::new("class", [label]).unwrap()]);
    table.push(&[1e200], &class("a")).unwrap();
    for label in ["a", "b"] {
        refused(table.push(&[-1e200], &class(label)), &["overflows"]);
    }
    assert_eq!((table.row_count(), table.cell_count()), (1, 1));
}
