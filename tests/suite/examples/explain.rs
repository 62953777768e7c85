//! The `explain` example: its options, and the files that it writes. All but the penguins is
//! simulated.

use jiff::ToSpan;
use jiff::civil::date;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{file, pair, run, run_on, said, shows, write};
use crate::support::*;

/// The rows of a file that the example wrote, with its header.
fn read(path: &str) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_path(path).unwrap();
    reader.records().map(|row| row.unwrap().iter().map(String::from).collect()).collect()
}

/// 400 days of sales, which rise by 20 on 2023-06-16 and are 6 higher in the south. With noise of
/// standard deviation 4, that is 87% of the variance.
fn sales() -> String {
    let mut random = random(0);
    let row = |at: i64| {
        let day = date(2023, 1, 1) + at.days();
        let (is_south, noise): (bool, f64) = (random.random(), random.sample(StandardNormal));
        let sales = 100.0 + 20.0 * f64::from(at >= 166) + 6.0 * f64::from(is_south) + 4.0 * noise;
        format!("{day},{},{},{sales:.1}\n", if is_south { "=south" } else { "north" }, at % 3)
    };
    format!("day,region,till,sales\n{}", String::from_iter((0..400).map(row)))
}

#[test]
fn it_finds_the_penguins_columns_and_takes_weights_and_clusters() {
    shows(run("explain", &[]), &["dropped 2 of 344", "Explained on new rows: 8", "male: +2"]);
    shows(run("explain", &["--columns", "year"]), &["No column is", "of the variance: year"]);
    refused(run("explain", &["--columns", "Body_Mass_G"]), &["cannot explain itself"]);

    let row = |row: usize| format!("{row},{},{},w{},2\n", row / 10 % 7, row % 3, row / 10);
    let file = "id,y,dose,ward,n\n".to_string() + &String::from_iter((0..200).map(row));
    let explain =
        |options: &str| run_on("wards", &file, "explain", &format!("--response y {options}"));
    shows(explain("--weights n"), &["left out id", "ward 100.0%", "no clear effect", ": dose"]);
    shows(explain("--frequencies n"), &["ward 100.0%"]);
    shows(explain("--clusters ward --columns ward,dose"), &["No column is"]);
}

#[test]
fn controls_stay_in_and_columns_can_be_limited() {
    let explain = |options: &str| run("explain", &Vec::from_iter(options.split(' ')));
    for options in ["--columns sex", "--columns sex,island", "--max-columns 2"] {
        let output = explain(&format!("--start-with ISLAND {options}"));
        assert!(output.unwrap().split("Left out").next().unwrap().contains("ISLAND"));
    }
    shows(explain("--columns sex,species --max-columns 1"), &["species 100.0%", "columns: sex"]);
    refused(explain("--start-with isle"), &["no column is named `isle`"]);
    refused(explain("--start-with body_mass_g"), &["cannot explain itself"]);
}

#[test]
fn a_prediction_can_be_worked_out_from_the_tables_alone() {
    let [tables, guesses] = ["tables", "guesses"].map(|name| write(name, ""));
    // Another order, spelling and form of dates, no `till`, a gap and a label never seen.
    let new = "Region;day\n=South;16.06.2023\n\nnorth;15.06.2023\nnorth;\neast;01.01.2030\n";
    let new = write("new_sales", new);
    let options = format!(
        "--response sales --dates day-first --link identity --tables {tables} --predict {new}"
    );
    let output = run_on("sales", sales(), "explain", &format!("{options} --guesses {guesses}"));
    let share = output.as_ref().unwrap().split_once("same period: ").unwrap().1.split_once('%');
    close(share.unwrap().0.parse().unwrap(), 87.0, 2.5);
    shows(output, &["day ≥ 2023-06-16: +8", "On the latest fifth by day"]);

    let (tables, guesses) = (read(&tables), read(&guesses));
    assert_eq!(
        tables[0],
        [
            "effect", "label 1", "label 2", "label 3", "rows", "value", "factor", "centre",
            "slope", "clear"
        ]
    );
    let value = |effect: &str, label: &str| -> f64 {
        tables.iter().find(|row| row[..2] == [effect, label]).unwrap()[5].parse().unwrap()
    };
    let [early, late] = ["< 2023-06-16", "≥ 2023-06-16"].map(|label| value("day", label));
    let [north, south] = ["north", "'=south"].map(|label| value("region", label));
    let mean = value("(mean)", "");
    assert!(
        value("(lowest guess)", "") == 0.0 && tables.iter().all(|row| row[0] != "(highest guess)")
    );
    assert_eq!(guesses[0], ["line", "guess", "(mean)", "day", "region"]);
    let expected = [[2.0, late, south], [4.0, early, north], [5.0, 0.0, north], [6.0, late, 0.0]];
    assert_eq!(guesses.len(), 1 + expected.len());
    for (row, [line, day, region]) in guesses[1..].iter().zip(expected) {
        let row = Vec::from_iter(row.iter().map(|cell| cell.parse::<f64>().unwrap()));
        let guess = mean + day + region;
        all_close(&row, &[line, guess, mean, day, region], 1e-9);
        close(row[2..].iter().sum(), guess, 1e-9);
    }
    let notes = [
        "the first file lacks, such as `east` on line 6",
        "missing value, first on line 5, column `day`",
    ];
    shows(
        said("sales", &sales(), "explain", &options),
        &[notes[0], notes[1], "fitted range, first on line 6", "\"region\" 2,12"],
    );
}

#[test]
fn a_prediction_under_a_link_and_beyond_the_range_can_be_worked_out_too() {
    let mut random = random(0);
    let mut row = |at: i32| {
        let (size, noise): (f64, f64) = ((at % 50).into(), random.random_range(-0.05..0.05));
        let price =
            (0.04 * size - 0.03 * (size - 30.0).max(0.0) + f64::from(at / 50 % 2) + noise).exp();
        format!("{price},{size},{}\n", ["old", "new"][at as usize / 50 % 2])
    };
    let file = format!("price,size,kind\n{}", String::from_iter((0..1000).map(&mut row)));
    let [tables, guesses] = ["log_tables", "log_guesses"].map(|name| write(name, ""));
    let new = [(-9.0, "old"), (7.5, "new"), (30.0, "old"), (44.0, "old"), (70.0, "new")];
    let lines = String::from_iter(new.map(|(size, kind)| format!("{size},{kind}\n")));
    let path = write("new_prices", format!("size,kind\n{lines}"));
    let options =
        format!("--response price --tables {tables} --predict {path} --guesses {guesses}");
    shows(said("prices", &file, "explain", &options), &["2 rows to predict are beyond"]);

    let (tables, guesses) = (read(&tables), read(&guesses));
    let rows = |effect: &'static str| tables.iter().filter(move |row| row[0] == effect);
    let first = |effect| rows(effect).next().unwrap();
    let [value, factor, centre, slope] =
        [5, 6, 7, 8].map(|at| move |row: &Vec<String>| row[at].parse::<f64>().unwrap());
    assert!(first("(link)")[5] == "log" && first("size")[9] == "yes" && rows("(cut)").count() > 0);
    let (below, above, highest) =
        (first("(below)"), first("(above)"), first("(highest fitted guess)"));
    assert_eq!(guesses.len(), 1 + new.len());
    for ((size, kind), guess) in new.into_iter().zip(&guesses[1..]) {
        let reach = Vec::from_iter(rows("(reach)").map(value));
        let size = f64::clamp(size, reach[0], reach[1]);
        let within = f64::clamp(size, value(below), value(above));
        let piece =
            rows("size").nth(rows("(cut)").filter(|cut| value(cut) <= within).count()).unwrap();
        let beyond = slope(if size < within { below } else { above }) * (size - within);
        let product = value(first("(mean)"))
            * factor(rows("kind").find(|row| row[1] == kind).unwrap())
            * factor(piece)
            * (slope(piece) * (within - centre(piece)) + beyond.min(0.0)).exp();
        let guess = Vec::from_iter(guess.iter().map(|cell| cell.parse::<f64>().unwrap()));
        close(guess[1], product.min(value(highest)) * (1.0 + beyond.max(0.0)), 1e-9);
        close(guess[2..].iter().sum(), guess[1], 1e-9);
    }
}

#[test]
fn a_row_is_named_by_its_line() {
    let row =
        |at: usize| format!("{},{}\n", if at == 40 { 9_000_000 } else { 3 * at + at % 7 }, at % 50);
    let file = format!("y,x\nNA,1\n\n{}", String::from_iter((0..50).map(row)));
    shows(
        run_on("mistyped", &file, "explain", "--response y"),
        &["index 40 (line 44 of the file)"],
    );
    refused(run_on("mistyped", &file, "explain", "--response y --link logit"), &["link"]);
}

#[test]
fn no_row_to_predict_is_lost_silently_and_no_input_is_overwritten() {
    let explain = |options: &str| {
        said(
            "pairs",
            &file("y,g,x", |at| format!("{},{}", pair(at), at / 2 % 2)),
            "explain",
            &format!("--response y {options}"),
        )
    };
    let new = write("new_pairs", "g\na\n\nb\nNA\n");
    shows(explain(&format!("--predict {new}")), &["passed over empty lines", " 4,10.", " 5,5."]);
    let unrelated = write("unrelated", "z,w\n1,2\n3,4\n");
    shows(explain(&format!("--columns x --predict {unrelated}")), &[" 2,5.", " 3,5."]);
    refused(explain(&format!("--predict {unrelated}")), &["unrelated.csv", "`g`"]);
    refused(explain(&format!("--predict {new} --guesses {new}")), &["is an input"]);
}

#[cfg(feature = "plot")]
#[test]
fn it_draws_the_effects() {
    let path = format!("{}/effects.svg", env!("CARGO_TARGET_TMPDIR"));
    shows(run("explain", &["--plot", &path]), &["effects.svg"]);
    assert!(std::fs::read_to_string(path).unwrap().contains("Gentoo"));
}

#[cfg(feature = "plot")]
#[test]
fn a_control_character_in_a_grid_leaves_the_picture_legal_xml() {
    let row = |at: usize| {
        let (left, right) = (["a\u{1}b", "<c>"][at % 2], ["d\u{8}", "e\u{ffff}"][at / 2 % 2]);
        format!("{},{left},{right}\n", 10 * ((at ^ (at / 2)) % 2) + at % 3)
    };
    let file = format!("y,le\u{2}ft,right\n{}", String::from_iter((0..240).map(row)));
    let path = format!("{}/controls.svg", env!("CARGO_TARGET_TMPDIR"));
    run_on("controls", file, "explain", &format!("--response y --plot {path}")).unwrap();
    let svg = std::fs::read_to_string(path).unwrap();
    assert!(
        ["across: ", r"a\u{1}b", r"d\u{8}", "&lt;c&gt;"].iter().all(|text| svg.contains(text)),
        "{svg}"
    );
    assert!(svg.chars().all(|letter| letter == '\n' || (' '..'\u{fffe}').contains(&letter)));
}
