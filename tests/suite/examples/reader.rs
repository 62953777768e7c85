//! Files as people save them, through the examples' reader.

use super::{PENGUINS, file, pair, run, run_on, said, shows, write};
use crate::support::*;

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let semicolons = PENGUINS.replace(',', ";").replace('.', ",");
    let untidy = [
        format!("\u{feff}{}", PENGUINS.replace('\n', "\r\n")),
        PENGUINS.replace(',', "\t"),
        format!("Palmer penguins;;;;;;;\nweighed 2007, 2008 and 2009\n\n{semicolons};;;;;;;\n"),
        PENGUINS.replace("NA", "").replace(',', " , ").replace("\nGentoo", "\n\nGentoo"),
    ];
    for (example, arguments) in
        [("rank", "--response bill_depth_mm"), ("discriminate", "--label species")]
    {
        let clean = run_on("clean", PENGUINS, example, arguments);
        for (number, file) in untidy.iter().enumerate() {
            assert_eq!(
                run_on("untidy", file, example, arguments).unwrap(),
                *clean.as_ref().unwrap(),
                "variant {number}"
            );
        }
    }
    shows(
        run_on("titled", "An exam,\n\na,b\n1,\n0,1\n1,1.0\n", "rank", "--score"),
        &["score in 3 rows", "kept 1 rows with no b"],
    );
}

#[test]
fn ambiguous_files_name_the_cause_and_the_place() {
    let rank = |file: &[u8]| run_on("ambiguous", file, "rank", "--response body_mass_g");
    let changed = |from, to| rank(PENGUINS.replace('\n', "\r\n").replacen(from, to, 1).as_bytes());
    refused(changed("3800", "heavy"), &["line 3", "body_mass_g", "`heavy`"]);
    refused(changed("3800", "\"3,800\""), &["line 3", "thousands"]);
    refused(changed("body_mass_g", "mass"), &["`body_mass_g`", "mass"]);
    refused(changed(",female,2007", ""), &["line 3", "6 cells"]);
    refused(rank(b"body_mass_g,island\n1,a\n2,Bisc\xf6e\n"), &["line 3", "UTF-8"]);
    refused(
        run_on("noted", "a,b\n1,0\n0,1,late\n1,1\n", "rank", "--score"),
        &["line 3", "3 cells"],
    );
    refused(
        run_on("weights", "x,a,w\n1,a,1\n\n2,b,-1\n", "rank", "--response x --weights w"),
        &["line 4", "`w`", "negative"],
    );
}

#[test]
fn a_stray_quote_loses_no_rows() {
    let noted = |notes: &[(usize, &str)]| {
        let note = |at| notes.iter().find(|note| note.0 == at).map_or("ok", |note| note.1);
        file("y,g,note", |at| format!("{},{}", pair(at), note(at)))
    };
    let rank = |file: &str| run_on("quotes", file, "rank", "--response y");
    refused(rank(&noted(&[(19, "\"late start")])), &["line 21", "quote"]);
    refused(rank(&noted(&[(19, "\"late"), (25, "\"on time\"")])), &["line 21", "quote"]);
    refused(rank(&noted(&[(20, "\""), (30, "\"")])), &["line 22", "line 32"]);
    refused(rank(&noted(&[(20, "\""), (21, "\"")])), &["line 22", "line 23"]);
    refused(rank("y,g,h\n1,\",u\n2,\",v\n3,a,u\n"), &["line 2", "line 3"]);

    let address = noted(&[(5, "\"Rose House,\nHigh Street, Ely, Cambs\""), (9, "5\" nail")]);
    shows(rank(&address), &["in 40 rows"]);
    shows(said("quotes", &address, "rank", "--response y"), &["lines 7 to 8"]);
    shows(rank("y, g\n1, a\n2, \"a\"\n5, \"b\"\n6, b\n"), &["1 g 2 "]);
    let titles = ["\"\"\"Heroes\"\"\"", "Heroes", "Low"];
    shows(rank(&file("y,g", |at| format!("{},{}", at % 3, titles[at % 3]))), &["1 g 3 "]);
}

#[test]
fn a_column_decides_the_form_of_its_own_numbers() {
    let rank = |file: &str| run_on("forms", file, "rank", "--response y --characters g");
    refused(rank("y\tg\tpets\n1,420\ta\t3,4\n594\tb\t1\n"), &["line 2", "`1,420`", "thousands"]);
    refused(rank("y;g;z\n1.420;a;3.4\n594;b;1\n"), &["line 2", "`1.420`", "thousands"]);
    refused(rank("y;g\n1,5;a\n1.420;b\n"), &["line 3", "`1.420`", "thousands"]);
    refused(rank("y;g\n1,5;a\n2.5;b\n3,5;b\n"), &["line 3", "`2.5`", "decimal mark"]);
    let ticked = |options: &str| {
        run_on("forms", "y\tg\n1,420\ta\n594\tb\n", "rank", &format!("--response y {options}"))
    };
    shows(ticked("--decimal point"), &["total 170569"]);
    shows(ticked("--decimal comma"), &["total 87787.8"]);
    let clean = rank("y,g\n1420.5,a\n-1.420,b\n2000,b\n");
    for file in [
        "y\tg\tpets\n1420.5\ta\t3,4\n-1.420\tb\t1\n2000\tb\t2\n",
        "y,g\n\"1,420.5\",a\n−1.42,b\n\"2,000\",b\n",
        "y;g\n1.420,5;a\n-1,420;b\n2.000;b\n",
        "y;g\n1 420,5;a\n-1,420;b\n2e3;b\n",
    ] {
        assert_eq!(&rank(file).unwrap(), clean.as_ref().unwrap(), "{file}");
    }
}

#[test]
fn the_named_columns_choose_the_separator() {
    let path = write("units", "mass, kg;size, cm\n1,5;1,8\n2,5;1,8\n5,5;3,9\n");
    let arguments = [&path, "--response", "mass, kg", "--characters", "size, cm"];
    shows(run("rank", &arguments[..3]), &["in 3 rows", "1 size, cm 2 "]);
    shows(run("rank", &arguments), &["in 3 rows", "1 size, cm 2 "]);
    let rank = |file: &str, arguments| run_on("separators", file, "rank", arguments);
    shows(rank("y\tc\n1\t['a', 'b']\n2\t['a', 'b']\n5\t['c']\n", "--response y"), &["1 c 2 "]);
    shows(rank("y\n\ny;g\n1,5;a\n2,5;a\n5,5;b\n", "--response y"), &["in 3 rows", "1 g 2 "]);
    shows(rank("Marks\na;b\n1,5;0,5\n2,5;0,5\n0,5;1,5\n", "--score"), &["score in 3 rows"]);
}

#[test]
fn marks_among_numbers_are_missing_however_many() {
    let dosed = |mark: &'static str| {
        let dose = |at| if at % 3 == 0 { format!("{at}.5") } else { mark.into() };
        let rows: String = (0..90).map(|at| format!("{},{}\n", pair(at), dose(at))).collect();
        run_on("marks", format!("y,g,dose\n{rows}"), "rank", "--response y")
    };
    shows(dosed(""), &["binned dose", "kept 60 rows with no dose"]);
    for mark in ["#NULL!", ".", "#DIV/0!", "NaN", "not taken"] {
        assert_eq!(dosed(mark), dosed(""));
    }
}

#[test]
fn labels_are_the_same_when_their_values_are() {
    let rank = |file: &str, arguments| run_on("labels", file, "rank", arguments);
    let regions = "y,g\n1,\"NA\"\n2,NA\n9,EU\n20,\"\"\n";
    shows(rank(regions, "--response y --as-labels g"), &["kept 1 rows with no g", "1 g 3 "]);
    shows(
        said("labels", regions, "rank", "--response y"),
        &[r#"g: read each of ["", "NA"] as missing"#],
    );
    shows(rank("y,shift\n1,-0.0\n2,0.0\n5,-1.0\n", "--response y"), &["1 shift 2 "]);
    let clean = rank("y,g\n1,é\n2,é\n5,b\n", "--response y --characters g").unwrap();
    assert_eq!(rank("Y,G\n1,é\n2,e\u{301}\n5,b\n", "--response y --characters g").unwrap(), clean);
    shows(rank("Y,G\n1,NA\n2,\n5,b\n", "--response y --as-labels g"), &["1 G 3 "]);
}

#[test]
fn identifiers_are_left_out_unless_named() {
    let with = |name: &str, cell: fn(usize) -> String| {
        file(&format!("{name},y,g"), |at| format!("{},{}", cell(at), pair(at)))
    };
    let rank = |file: &str, arguments| run_on("identifiers", file, "rank", arguments);
    let numbered = with("Unnamed: 0", |at| at.to_string());
    for (file, words) in [
        (&numbered, "left out Unnamed: 0"),
        (&with("", |at| (at + 1).to_string()), "left out column 1"),
        (&with("case", |at| (1 + at * 7 % 40).to_string()), "left out case"),
        (&with("id", |at| format!("{}.0", 500 + at)), "left out id"),
        (&with("patient_id", |at| (at * 7919 % 10007).to_string()), "left out patient_id"),
        (&with("name", |at| format!("P{at}")), "left out name: nearly every row has a text"),
    ] {
        let output = rank(file, "--response y").unwrap();
        assert!(!output.contains("binned"), "{output}");
        shows(Ok(output), &[words, "1 g 2 "]);
    }
    shows(run_on("numbered", &numbered, "discriminate", "--label g"), &["left out Unnamed: 0"]);
    shows(
        rank(&with("case", |at| at.to_string()), "--response y --characters case"),
        &["1 case 5"],
    );
    shows(
        rank(&with("cost", |at| (at * 7919 % 10007).to_string()), "--response y"),
        &["binned cost"],
    );
    shows(rank(&with("year", |at| (1980 + at).to_string()), "--response y"), &["binned year"]);
}

#[test]
fn every_line_is_used_reported_or_refused() {
    let answers = |at| if at % 8 == 3 { ",".into() } else { format!("{},{}", at % 2, at % 3) };
    let exam = file("An exam\nq1,q2", answers);
    shows(run_on("lines", &exam, "rank", "--score"), &["score in 35 rows"]);
    shows(
        said("lines", &exam, "rank", "--score"),
        &["1 rows above the header", "5 rows with only blank"],
    );

    let score = |file: &str| run_on("lines", file, "rank", "--score");
    refused(score("q1,q2\n101,0,1\n102,1,1\n103,1,0\n"), &["line 2", "3 cells", "row names"]);
    refused(score("0,1\n1,1\n1,0\n"), &["line 1", "header"]);
    let rank = |file: &str| run_on("lines", file, "rank", "--response y");
    refused(rank("g,y\ra,1\r\rb,two\r"), &["line 4", "`two`"]);
    shows(
        said("lines", "g,y\na,1\nb,2\nTotal,3\n", "rank", "--response y"),
        &["totals", "line 4", "in 2 rows"],
    );
    refused(rank("g,y\na,\u{1b}[31m\n"), &["line 2", "\\u{1b}[31m"]);
}
