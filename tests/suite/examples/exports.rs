//! Simulated exports from spreadsheets and reports: dates, money, units, codes and flaws.

#[path = "../../../examples/support/spreadsheet.rs"]
mod spreadsheet;

use jiff::ToSpan;
use jiff::civil::date;

use self::spreadsheet::{Field, write_csv};
use super::{file, pair, run_on, said, shows, write};
use crate::support::*;

const PROGRAMS: [(&str, &str); 3] =
    [("rank", "--response y"), ("explain", "--response y"), ("discriminate", "--label g")];

/// Forty rows of `y`, `g` and a quoted column `x`.
fn with_column(cell: impl Fn(usize) -> String) -> String {
    file("y,g,x", |at| format!("{},\"{}\"", pair(at), cell(at)))
}

/// The number of lines that hold `words`.
fn lines_with(output: &Result<String, String>, words: &str) -> usize {
    output.as_ref().unwrap().lines().filter(|line| line.contains(words)).count()
}

/// Sales that are higher at weekends, on 800 days from 2023-01-01 at 14:30.
fn sales(format: &str) -> String {
    let row = |at: i64| {
        let day = date(2023, 1, 1) + at.days();
        let sales = 10 * i64::from(day.weekday().to_monday_one_offset() > 5) + at % 3;
        format!("\"{}\",{sales}\n", day.at(14, 30, 0, 0).strftime(format))
    };
    format!("day,y\n{}", String::from_iter((0..800).map(row)))
}

#[test]
fn dates_are_read_in_any_common_form() {
    let rank = |format: &str| said("dates", &sales(format), "rank", "--response y");
    let days = rank("%Y-%m-%d");
    let read = "day: read as dates, from 2023-01-01 to 2025-03-10";
    let used = "took day as 5 periods, and its month, and its weekday";
    shows(days.clone(), &[read, used, "1 day (weekday) 7"]);
    for format in [
        "%-m/%-d/%Y",
        "%d.%m.%Y",
        "%d/%m/%y",
        "%Y/%m/%d",
        "%-d-%b-%y",
        "%A, %B %-d, %Y",
        "%-d %B %Y",
    ] {
        assert_eq!(rank(format), days, "{format}");
    }
    let times = rank("%Y-%m-%d %H:%M:%S");
    shows(times.clone(), &["from 2023-01-01 14:30:00"]);
    for format in ["%-m/%-d/%Y %-I:%M %p", "%d.%m.%Y %H:%M", "%FT%T.000Z", "%FT%T+05:30"] {
        assert_eq!(rank(format), times, "{format}");
    }
    assert_eq!(rank("%Y%m%d"), days);
    let serials = |name: &str| {
        let file = file(&format!("y,g,{name}"), |at| format!("{},{}", pair(at), 44927 + 100 * at));
        said("dates", &file, "rank", "--response y")
    };
    shows(serials("Order Date"), &["as dates, from 2023-01-01"]);
    shows(serials("candidates"), &["binned candidates"]);
    shows(rank("%Y-%m"), &["from 2023-01-01 to 2025-03-01"]);
}

#[test]
fn dates_whose_order_does_not_show_say_what_to_do() {
    let months = with_column(|at| format!("{}/1/{}", at % 12 + 1, 2020 + at / 12));
    let rank = |options: &str| said("months", &months, "rank", &format!("--response y{options}"));
    shows(rank(""), &["left out x: `2/1/2020` on line 3", "--dates month-first", "1 g 2"]);
    refused(rank(" --characters x"), &["`x`", "line 3", "--dates month-first"]);
    shows(rank(" --dates month-first"), &["from 2020-01-01 to 2023-04-01"]);
    shows(rank(" --dates day-first"), &["from 2020-01-01 to 2023-01-04"]);

    let mixed = with_column(|at| ["13/01/2023", "01/14/2023"][at % 2].into());
    shows(said("months", &mixed, "rank", "--response y"), &["left out x", "another order"]);
}

#[test]
fn a_date_is_no_identifier_in_any_program() {
    let dated = with_column(|at| format!("2023-{:02}-{:02}", at / 20 + 1, at % 20 + 1));
    for (example, arguments) in PROGRAMS {
        let output = said("dated", &dated, example, arguments);
        assert_eq!((lines_with(&output, "as dates"), lines_with(&output, "left out x")), (1, 0));
    }
    shows(said("dated", &dated, "discriminate", "--label g"), &["took x as a trend"]);
}

#[test]
fn percent_money_and_units_give_their_numbers() {
    let responses = |cells: [&str; 4]| {
        let rows = cells.iter().zip(["a", "a", "b", "b"]).map(|(y, g)| format!("\"{y}\",{g}\n"));
        format!("y,g\n{}", String::from_iter(rows))
    };
    let rank = |cells| run_on("amounts", responses(cells), "rank", "--response y");
    let plain = rank(["475.93", "-220.19", "0", "1420"]).unwrap();
    for cells in [
        ["$475.93", " $(220.19)", " $-  ", "$1,420.00"],
        ["£475.93", "(£220.19)", "0", "£1,420"],
        ["USD 475.93", "-USD 220.19", "USD 0", "USD 1420"],
        ["475.93", "(220.19)", " - ", "1,420"],
        ["475,93 €", "-220,19 €", "- €", "1.420,00 €"],
        ["$475.93", "-$220.19", "$0", "$1.42K"],
        ["475.93", "220.19-", "0", "1 420"],
        ["475.93%", "−220.19%", "0%", "1420 %"],
        ["475.93 mm", "-220.19 mm", "0 mm", "1420mm"],
    ] {
        assert_eq!(rank(cells).as_ref(), Ok(&plain), "{cells:?}");
    }
    let hours = rank(["0.5", "9.25", "12", "13.5"]).unwrap();
    assert_eq!(rank(["12:30 AM", "9:15 AM", "12:00 PM", "1:30 PM"]).unwrap(), hours);
    assert_eq!(rank(["0:30:00", "09:15:00", "12:00:00", "13:30:00"]).unwrap(), hours);
    refused(rank(["58:10", "59:30", "1:02:03", "57:00"]), &["`1:02:03`", "unit"]);
    refused(rank(["5 kg", "6 kg", "300 g", "7 kg"]), &["`300 g`", "line 4", "unit"]);
    refused(rank(["5%", "6%", "0.07", "8%"]), &["`0.07`", "line 4"]);
    refused(rank(["5", "6", "-", "8"]), &["`-`", "line 4"]);

    let money = with_column(|at| if at == 7 { " $(220.19)".into() } else { format!("${at}.93") });
    let lengths = with_column(|at| format!("{} mm", 39 + at));
    for (example, arguments) in PROGRAMS {
        for (file, read) in [(&money, "`$(220.19)` as -220.19"), (&lengths, "`39 mm` as 39")] {
            let output = said("amounts", file, example, arguments);
            assert_eq!((lines_with(&output, read), lines_with(&output, "left out x")), (1, 0));
        }
    }
}

#[test]
fn categories_with_digits_and_long_codes_are_labels() {
    for labels in [
        ["1st", "2nd", "3rd"],
        ["4th", "5th", "6th"],
        ["<18", "18-64", "65+"],
        ["1 - Disagree", "2 - Neutral", "3 - Agree"],
        ["1", "2", "3+"],
        ["1:10", "1:20", "1:50"],
        ["3G", "4G", "5G"],
        ["1.2.10", "1.3.10", "1.4.11"],
        ["9007199254740993001", "9007199254740993002", "9007199254740993003"],
    ] {
        let row = |at: usize| {
            format!("{}.{},{},{}", 10 * (at % 3), at % 7, ["a", "b"][at % 5 / 3], labels[at % 3])
        };
        let run = |at: usize| run_on("codes", file("y,g,x", row), PROGRAMS[at].0, PROGRAMS[at].1);
        shows(run(0), &["1 x 3 "]);
        shows(run(1), &labels);
        shows(run(2), &[&format!("x={}", labels[1])]);
    }
    let zones = with_column(|at| ["10115", "20095", "NA"][at % 3].into());
    shows(run_on("codes", zones, "discriminate", "--label g --as-labels x"), &["x=20095", "x=NA"]);
}

#[test]
fn a_column_that_was_not_named_never_stops_the_run() {
    let flawed = |flaw: &'static str| {
        with_column(move |at| if at == 1 { flaw.into() } else { format!("{}.5", at * at) })
    };
    let spelt =
        with_column(|at| ["Desk lamp", "Desk Lamp", "Desk Lamp", "Pen", "Ink"][at % 5].into());
    for (file, line) in [
        (spelt, "x: read `Desk lamp` on line 2 as `Desk Lamp`"),
        (flawed("not taken"), "x: took 1 cells without a digit for gaps, such as `not taken`"),
        (flawed("<0.5"), "left out x: `<0.5` on line 3 is not a number"),
        (flawed("1,5"), "left out x: `1,5` on line 3 has another decimal mark"),
        (with_column(|_| String::new()), "left out x: it has no values"),
        (file("y,g,x,x", |at| format!("{},{},u", pair(at), at % 3)), "left out column 4"),
    ] {
        for (example, arguments) in PROGRAMS {
            let output = said("unnamed", &file, example, arguments);
            assert_eq!(lines_with(&output, line), 1, "{example}: {output:?}");
        }
    }
    let short = "y,x\n1,1.5\n2,2.5\n3,n.d.\n4,4.5\n5,5.5\n6,6.5\n";
    shows(said("unnamed", short, "rank", "--response y"), &["kept 1 rows with no x"]);
    let sparse = with_column(|at| if at < 5 { at.to_string() } else { String::new() });
    shows(said("unnamed", &sparse, "discriminate", "--label g"), &["left out x", "of 40)"]);
    shows(said("unnamed", &sparse, "rank", "--score"), &["left out g: it holds no scores"]);
    refused(said("unnamed", &flawed("<0.5"), "explain", "--response y --columns x"), &["`<0.5`"]);
}

#[test]
fn cells_of_several_lines_are_reported_once() {
    let addresses = with_column(|at| if at < 30 { "Rose House\nEly" } else { "none" }.into());
    let output = said("addresses", &addresses, "rank", "--response y");
    assert_eq!(lines_with(&output, "several lines"), 1);
    shows(output, &["read 30 rows", "lines 2 to 3", "in 40 rows"]);
}

#[test]
fn totals_and_notes_below_a_report_are_left_out() {
    let report = file("x,y,g", |at| format!("{},{}", ["u", "v", "w"][at % 3], pair(at)));
    let footed = format!("{report}Total,212,\n,,\n\"Applied filters:\nYear is 2023\"\n");
    let rank = |file: &str| run_on("footed", file, "rank", "--response y").unwrap();
    assert_eq!(rank(&footed), rank(&report));
    shows(
        said("footed", &footed, "rank", "--response y"),
        &["2 rows of totals or notes", "line 42"],
    );
}

#[test]
fn a_second_file_keeps_the_kinds_of_the_first() {
    let row = |at: usize| {
        let (class, size) = (["a", "b"][at % 2], ["12", "Large", "XL"][at % 3]);
        let (day, cost, rate) = (at * at % 28 + 1, 1000 * (at % 2) + 11 * at, at % 7);
        format!("{class};{day}/{}/2023;{cost},5 €;{size};{rate}%", at % 5 + 1)
    };
    let first = file("g;day;cost;size;rate", row);
    let predict = |rows: &str| {
        let second = write("second", format!("day;cost;size;rate\n{rows}"));
        let output =
            run_on("first", &first, "discriminate", &format!("--label g --predict {second}"));
        output.map(|output| output.split_once("the rows of").unwrap().1.to_string())
    };
    let clear = predict("2023-02-01;1420;Large;3%\n2023-02-01;700;12;3%\n").unwrap();
    assert_eq!(predict("01/02/2023;1.420 €;large;3%\n1/2/2023;700 €;12;3%\n"), Ok(clear));
    shows(predict("01/02/2023;1.420 €;12;3%\n"), &["1 0.0000 1.0000 b"]);
    refused(predict("01/02/2023;$1420;12;3%\n"), &["second.csv", "`cost`", "line 2", "unit"]);
    refused(predict("01/02/2023;1420;12;0.03\n"), &["`rate`", "unit"]);
}

#[test]
fn a_table_of_twenty_thousand_genes_is_read() {
    let genes = |cell: &dyn Fn(usize) -> String| String::from_iter((0..20_000).map(cell));
    let row = |at: usize| {
        let level = |gene: usize| (at * 7919 + gene * 31).pow(2) % 1009 + 400 * (at % 2);
        format!("{}{}", at % 2, genes(&|gene| format!(",{}.25", level(gene))))
    };
    let table = file(&format!("ill{}", genes(&|gene| format!(",gene{gene}"))), row);
    shows(run_on("genes", table, "discriminate", "--label ill"), &["(40 of 40)"]);
}

#[test]
fn written_text_stays_text_in_a_spreadsheet() {
    let written = |field: Field| {
        let path = write("written", "");
        write_csv(path.as_ref(), [vec![field]]).unwrap();
        let text = std::fs::read_to_string(path).unwrap();
        text.strip_prefix('\u{feff}').unwrap().trim_end().trim_matches('"').to_string()
    };
    let formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "#N/A", "'quoted"];
    let values =
        ["007", "1E5", "3-4", "10:30 PM", "5%", "SEPT2", "1 Mar", "TRUE", "12345678901234567"];
    for text in formulas.into_iter().chain(values) {
        assert_eq!(written(text.into()), format!("'{text}"));
    }
    for text in ["north", "< 5", "5 ≤ x < 6", "[18, 65)", "2007", "May", "a;=b", "39 mm"] {
        assert_eq!(written(text.into()), text);
    }
    assert_eq!(written((-2.5).into()), "-2.5");
}
