//! Stored models and scatters.

use condmean::{Features, Lda, Priors, Scatter, Shrinkage};
use serde_json::json;

use crate::inputs::stored::check;
use crate::support::*;

#[test]
fn discriminants() {
    let csv = Csv::open("penguins.csv");
    let (x, labels) = (csv.matrix(&SIZES), csv.text("sex"));
    let features = Features::from(&x).names(SIZES);
    let answers = |lda: &Lda<String>| {
        assert!(!lda.to_string().contains("NaN"));
        Ok(lda.posteriors(&x.rows(0, 5))?.iter().copied().chain(lda.cutoff()).collect())
    };
    let lda = Lda::fit_with(&features, &labels, Shrinkage::Fixed(0.1)).unwrap();
    check(
        "lda",
        &lda.with_priors(Priors::Proportional).unwrap().with_costs([1.0, 2.0]).unwrap(),
        answers,
    );
    check("scatter", lda.scatter(), |scatter| {
        let mut scatter = scatter.clone();
        scatter.push(&x.rows(0, 50), &labels[..50])?;
        answers(&Lda::from_scatter(scatter, Shrinkage::WhenNeeded)?)
    });
    assert_eq!(parsed::<Scatter<u8>>(&json!(Scatter::<u8>::new())), Scatter::new());
}
