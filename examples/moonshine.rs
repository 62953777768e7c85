//! The Moonshine Academy of Bobby Neal Winters's article, on simulated students.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use condmean::{Features, Lda};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use support::{Outcome, say};

/// Predicts from beard length and missing teeth which simulated students will stay.
#[derive(Parser)]
#[command(name = "moonshine")]
struct Options {
    /// The seed of the simulation.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write the scatter plot here, and the scores beside it.
    #[arg(long, value_name = "FILE", value_parser = support::plot_path)]
    plot: Option<PathBuf>,
}

fn main() -> ExitCode {
    support::exit(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(options.seed);
    let mut students = Vec::new();
    let mut labels = Vec::new();
    for (label, count, centre) in [("Elect", 800, 2.5), ("Revenuer", 200, 1.5)] {
        for _ in 0..count {
            let beard = centre + 0.2 * random.sample::<f64, _>(StandardNormal);
            let teeth = centre + 0.45 * random.sample::<f64, _>(StandardNormal);
            students.push([beard, teeth]);
            labels.push(label);
        }
    }
    let features = Features::from(&students).names(["beard", "teeth"]);
    let lda = Lda::fit(&features, &labels)?.with_positive("Elect")?;

    say!("Of 1000 simulated students, 800 stay (the Elect) and 200 leave to become Revenuers.");
    say!("Admissions knows each one's beard and missing teeth, and wants a formula:\n");
    let rule = lda.rule("Elect")?.rounded_for(&features)?;
    say!("    {rule}\n");
    say!("The cutoff, {}, lies midway between the two groups' mean scores.", rule.cutoff());
    say!("On these students it predicts:\n\n{}\n", lda.confusion(&features, &labels)?);
    say!("Maynard, with beard 2.3 and teeth 1.0: {}", lda.predict_row(&[2.3, 1.0])?);

    #[cfg(feature = "plot")]
    if let Some(path) = &options.plot {
        support::save(path, "", &condmean::plot::boundary(&lda, &features, &labels)?)?;
        support::save(path, "-scores", &condmean::plot::scores(&lda, &features, &labels)?)?;
    }
    Ok(())
}
