//! Fits Fisher's discriminant to the columns of a CSV file.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use condmean::{Character, Error, Lda, Priors, Shrinkage, Table};
use support::Outcome;
use support::sheet::Sheet;

/// Finds the direction that separates labelled rows. With no file: the penguins' sex.
#[derive(Parser)]
#[command(name = "discriminate")]
struct Options {
    /// A CSV file with a header.
    #[arg(requires = "label")]
    file: Option<PathBuf>,
    /// The column of classes.
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// The numeric columns to use [default: all of them].
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    features: Vec<String>,
    /// Take the classes' shares of the rows as priors, as R and scikit-learn do.
    #[arg(long)]
    proportional: bool,
    /// Shrink the covariance by the automatic amount.
    #[arg(long)]
    shrink: bool,
    /// Write the picture of the scores here, and the others beside it.
    #[arg(long, value_name = "FILE", value_parser = support::plot_path)]
    plot: Option<PathBuf>,
}

fn main() -> ExitCode {
    support::exit(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let label = options.label.as_deref().unwrap_or("sex");
    let (table, names) = load(options, label)?;
    let (features, labels) = (table.features(&names)?, table.labels(label)?);
    let shrinkage = if options.shrink { Shrinkage::Automatic } else { Shrinkage::WhenNeeded };
    let priors = if options.proportional { Priors::Proportional } else { Priors::Equal };
    let lda = Lda::fit_with(&features, &labels, shrinkage)?.with_priors(priors)?;

    println!("what separates {label}: {lda}\n");
    if let [_, later] = lda.classes() {
        println!("{}\n", lda.rule(later)?.rounded_for(&features)?);
    }
    println!("on the training rows\n{}\n", lda.confusion(&features, &labels)?);
    match lda.leave_one_out(&features, &labels) {
        Ok(table) => println!("leaving each row out\n{table}\n"),
        Err(
            refusal @ (Error::TooLarge { .. } | Error::Invalid { .. } | Error::Unsupported { .. }),
        ) => {
            println!("no leave-one-out: {refusal}\n")
        }
        Err(error) => return Err(error.into()),
    }
    println!("stepwise, with Wilks' lambda");
    for step in lda.scatter().stepwise_order()? {
        println!("{:.6}  {}", step.lambda, step.name);
    }

    #[cfg(feature = "plot")]
    if let Some(path) = &options.plot {
        use condmean::plot;
        support::save(path, "", &plot::scores(&lda, &features, &labels)?)?;
        if lda.eigenvalues().len() > 1 {
            support::save(path, "-axes", &plot::axes(&lda, &features, &labels)?)?;
        } else if lda.cutoff().is_some() && names.len() == 2 {
            support::save(path, "-boundary", &plot::boundary(&lda, &features, &labels)?)?;
        }
    }
    Ok(())
}

/// The complete rows and the names of the features. It says what it leaves out.
fn load(options: &Options, label: &str) -> Outcome<(Table, Vec<String>)> {
    let mut names = options.features.clone();
    if options.file.is_none() && names.is_empty() {
        names = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
            .map(String::from)
            .into();
    }
    let asked: Vec<&str> = names.iter().map(String::as_str).chain([label]).collect();
    let sheet = Sheet::open(options.file.as_deref(), &asked)?;
    if names.is_empty() {
        for name in sheet.other_columns(&[label]) {
            if sheet.distinct_numbers(&name)? > 0 {
                names.push(name);
            } else {
                println!("left out {name}, which is not numeric");
            }
        }
    }
    let mut table =
        Table::new().with_character(Character::with_missing(label, &sheet.labels(label)?)?)?;
    for name in &names {
        table = table.with_numbers(name, &sheet.numbers(name)?)?;
    }
    let required: Vec<&str> = names.iter().map(String::as_str).chain([label]).collect();
    let table = table.complete_rows(&required)?;
    sheet.report_dropped(table.dropped(), &required)?;
    Ok((table, names))
}
