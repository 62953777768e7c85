//! The cross-validated share against rows that were really new.

use condmean::{Audit, ClassTable, Objective, Partition, SooRanker};
use proptest::prelude::*;

use crate::support::plain::{self, State};
use crate::support::*;

/// The share that the first `steps` of the ranking of `old` reach on `new`.
pub fn share_on(new: &Survey, old: &Survey, ranker: &SooRanker, steps: usize) -> f64 {
    let characters = old.characters();
    let taken = ranker.rank(old.response(), &characters).unwrap().select(&characters).unwrap();
    let table = ClassTable::new(old.response(), &taken[..steps.min(taken.len())]).unwrap();
    let predictions = table.predict(&new.characters()).unwrap();
    let misses =
        Vec::from_iter(new.x.iter().zip(predictions).map(|(x, prediction)| x - prediction.mean));
    1.0 - new.inner(&misses, &misses) / new.parts().total()
}

proptest! {
    #![proptest_config(config(60))]

    /// With up to ten clusters, each is a fold, whatever the seed.
    #[test]
    fn folds_of_one_cluster_equal_plain_refits(shape in shapes(40..120, prop::collection::vec(2..5_u32, 1..5)), count in 3..=10_usize) {
        let survey = shape.draw().clustered(count, shape.seed);
        let characters = survey.characters();
        let clusters = Vec::from_iter(survey.clusters.as_ref().unwrap().class_indexes());
        let found = Audit::new(survey.response(), &characters).unwrap().cross_validate().unwrap();
        let mut errors = vec![0.0; characters.len()];
        for cluster in 0..count {
            let mut training = survey.clone();
            for row in (0..shape.rows).filter(|&row| clusters[row] == cluster) {
                training.weights[row] = 0.0;
            }
            let order = Vec::from_iter(plain::rank(&training, Objective::InSample, 9).into_iter().map(|step| step.0));
            for row in (0..shape.rows).filter(|&row| clusters[row] == cluster) {
                let mut state = State::new(&training);
                let mut prediction = state.fitted()[state.classes[0][0]];
                for (step, error) in errors.iter_mut().enumerate() {
                    state = state.refine(order[step]);
                    let agrees = |other: usize| order[..=step].iter().all(|&at| survey.columns[at][other] == survey.columns[at][row]);
                    prediction = state.classes.iter().find(|class| agrees(class[0])).map_or(prediction, |class| state.fitted()[class[0]]);
                    *error += survey.weights[row] * (survey.x[row] - prediction).powi(2);
                }
            }
        }
        let total = survey.parts().total() * survey.weights.iter().sum::<f64>();
        all_close(&found.shares, &Vec::from_iter(errors.iter().map(|error| 1.0 - error / total)), 1e-10);
    }
}

#[test]
fn the_share_and_its_standard_error_hold_on_new_rows() {
    let levels = [&[3, 2, 4][..], &[2; 9]].concat();
    let ranker = SooRanker::new().max_steps(4);
    for (weights, cluster_size) in [(Weights::None, 1), (Weights::Sampling, 1), (Weights::None, 5)]
    {
        let runs = 100;
        let mut differences = vec![];
        let mut covered = 0;
        for seed in 0..runs {
            let mut all = Shape { seed, weights, ..Shape::plain(5600, &levels) }.draw();
            if cluster_size > 1 {
                let effects = Shape { seed: !seed, ..Shape::plain(5600, &[]) }.draw().x;
                for (row, x) in all.x.iter_mut().enumerate() {
                    *x += effects[row / cluster_size];
                }
                all.clusters = Partition::from_labels((0..5600).map(|row| row / cluster_size)).ok();
            }
            let [old, new] = [0..600, 600..5600].map(|rows| all.take(&Vec::from_iter(rows)));
            let characters = old.characters();
            let audit = Audit::new(old.response(), &characters).unwrap().ranker(ranker.clone());
            let claim = audit.cross_validate().unwrap();
            let truth = share_on(&new, &old, &ranker, 4);
            // A fold learns from nine rows in ten.
            let most = old.take(&Vec::from_iter(0..540));
            differences.push(claim.shares[3] - share_on(&new, &most, &ranker, 4));
            covered += u64::from((claim.shares[3] - truth).abs() < 2.0 * claim.standard_errors[3]);
        }
        let bias = mean_and_sd(&differences).0;
        assert!(bias.abs() < 0.03 && covered >= 89, "{weights:?}: bias {bias}, {covered} covered");
    }
}

#[test]
fn noise_gets_no_share_and_summaries_are_refused() {
    let mut shares = Vec::new();
    for seed in 0..20 {
        let mut survey = Shape { seed, ..Shape::plain(200, &[2; 30]) }.draw();
        survey.x = Shape { seed: !seed, ..Shape::plain(200, &[]) }.draw().x;
        let characters = survey.characters();
        let audit =
            Audit::new(&survey.x, &characters).unwrap().ranker(SooRanker::new().max_steps(3));
        let check = audit.cross_validate().unwrap();
        assert_eq!(check.best_length == 0, check.shares.iter().all(|&share| share <= 0.0));
        shares.push(check.shares[2]);
    }
    assert!(mean_and_sd(&shares).0 < 0.0);
    let groups = condmean::Response::summarised(&[2.0, 2.0], &[2.0, 6.0], &[1.0, 1.0]);
    refused(Audit::new(groups, &[]).unwrap().cross_validate(), &["cross-validation", "summaries"]);
}
