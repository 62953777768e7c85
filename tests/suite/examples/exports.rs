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
    for format in
        ["%-m/%-d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%b %-d, %Y", "%A, %B %-d, %Y", "%-d %B %Y"]
    {
        assert_eq!(rank(format), days, "{format}");
    }
    let short = |format, options: &str| {
        said("dates", &sales(format), "rank", &format!("--response y{options}"))
    };
    shows(short("%-m/%-d/%y", ""), &[read, "--first-year", used]);
    shows(short("%-d-%b-%y", " --first-year 1920"), &["from 1923-01-01 to 1925-03-10"]);
    shows(short("%y-%m-%d", ""), &["left out day", "year-first"]);
    shows(short("%y-%m-%d", " --dates year-first"), &[read, used]);
    shows(short("%d/%m/%y", " --dates day-first"), &[read, used]);
    let times = rank("%Y-%m-%d %H:%M:%S");
    shows(times.clone(), &["from 2023-01-01 14:30:00"]);
    for format in ["%-m/%-d/%Y %-I:%M %p", "%d.%m.%Y %H:%M", "%FT%T.000Z", "%FT%T+05:30"] {
        assert_eq!(rank(format), times, "{format}");
    }
    assert_eq!(rank("%Y%m%d"), days);
    shows(rank("%Y-%m"), &["from 2023-01-01 to 2025-03-01", "and its month what explains"]);
}

#[test]
fn a_count_of_days_is_a_number_until_an_option_names_its_start() {
    let rank = |name: &str, first: usize, options: &str| {
        let file = file(&format!("y,g,{name}"), |at| format!("{},{}", pair(at), first + at));
        said("counts_of_days", &file, "rank", &format!("--response y{options}"))
    };
    shows(rank("date", 20089, ""), &["date: read as plain numbers", "--day-zero", "binned date"]);
    shows(rank("date", 20089, " --day-zero 1970-01-01"), &["as dates, from 2025-01-01"]);
    shows(rank("Order Date", 44927, " --day-zero 1899-12-30"), &["as dates, from 2023-01-01"]);
    shows(rank("candidates", 44927, " --day-zero 1899-12-30"), &["binned candidates"]);
}

#[test]
fn seasons_are_labels_and_sept_is_a_month() {
    let rank = |file: String| said("seasons", &file, "rank", "--response y --characters x");
    for (first, count) in [(2005, 7), (1990, 30)] {
        let season =
            |at: usize| format!("{}-{:02}", first + at % count, (first + at % count + 1) % 100);
        let output = rank(with_column(season));
        assert_eq!(lines_with(&output, "dates"), 0);
        shows(output, &[&format!("1 x {count} ")]);
    }
    let autumn = with_column(|at| format!("{:02} {} 2025", at % 20 + 1, ["Sept", "Oct"][at / 20]));
    shows(rank(autumn), &["as dates, from 2025-09-01 to 2025-10-20"]);
}

#[test]
fn two_words_as_the_response_give_the_rate_of_one() {
    for words @ [no, yes] in
        [["No", "Yes"], ["FALSE", "TRUE"], ["0_no", "1_yes"], ["0 no", "1 yes"], ["<=50K", ">50K"]]
    {
        let answers = file("y,g", |at| format!("{},{}", words[usize::from(at < 10)], at / 20));
        let output = said("answers", &answers, "rank", "--response y");
        shows(output, &[&format!("read `{yes}` as 1 and `{no}` as 0"), "total 0.187500"]);
        refused(said("answers", &answers, "rank", "--response g --weights y"), &["not a number"]);
    }
    refused(said("answers", "y,g\nlow,a\nmid,a\nhigh,b\n", "rank", "--response y"), &["`low`"]);
    shows(said("answers", "y,g\n5 kg,a\n9 kg,b\n", "rank", "--response y"), &["total 4.00000"]);
}

#[test]
fn questions_or_units_below_the_header_are_no_row() {
    let rows = |header: &str| file(header, |at| format!("{},{}", pair(at), at * at % 11));
    for below in [
        "Your score?,Which group?,How old?",
        "mm,,years",
        "Score?,Group?,Age?\n{QID1},{QID2},{QID3}",
    ] {
        for (example, arguments) in PROGRAMS {
            let asked = rows(&format!("y,g,x\n{below}"));
            let run = |file: &str| run_on("questions", file, example, arguments).unwrap();
            assert_eq!(run(&asked), run(&rows("y,g,x")));
            shows(said("questions", &asked, example, arguments), &["below the header", "line 2"]);
        }
    }
    // A first row with a word for its number shares its label with other rows.
    refused(run_on("questions", rows("y,g,x\nabsent,a,"), "rank", "--response y"), &["`absent`"]);
}

#[test]
fn a_statistical_office_s_marks_are_missing_values() {
    let marked =
        file("y,g", |at| [":,a".into(), "..,b".into()].get(at).cloned().unwrap_or(pair(at)));
    shows(run_on("offices", marked, "rank", "--response y"), &["dropped 2 of 40"]);
}

#[test]
fn a_single_column_is_not_split_at_its_spaces() {
    let noise = file("y,start time", |at| format!("{},2023-03-{:02} 00:15", at % 2, at / 2 + 1));
    let timed = file("y,start time", |at| {
        format!("{},2023-03-{:02} 00:15", at / 20 * 9 + at % 2, at / 2 + 1)
    });
    for (first, heading) in [(&noise, "time"), (&timed, "start time")] {
        let new = write("new_times", format!("{heading}\n2023-03-29 00:15\n2023-03-30 00:15\n"));
        let output = run_on("times", first, "explain", &format!("--response y --predict {new}"));
        let predictions = output.unwrap().split_once("\"line\"").unwrap().1.to_string();
        let lines = predictions.lines().skip(1).map(|line| line.split(',').next().unwrap());
        assert_eq!(Vec::from_iter(lines), ["2", "3"]);
    }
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
        ["475.93", "(220.19)", "0", "1,420.00"],
        ["475,93 €", "-220,19 €", "- €", "1.420,00 €"],
        ["$475.93", "-$220.19", "$0", "$1420"],
        ["475.93", "220.19-", "0", "1 420"],
        ["475.93%", "−220.19%", "0%", "1420 %"],
        ["475.93 mm", "-220.19 mm", "0 mm", "1420mm"],
    ] {
        assert_eq!(rank(cells).as_ref(), Ok(&plain), "{cells:?}");
    }
    refused(rank(["10²", "10³", "10²", "10³"]), &["`10²`", "not a number"]);
    refused(rank(["$1.2M", "$3.4M", "$900K", "$2M"]), &["`$900K`", "unit"]);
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
        ["10²", "10³", "102"],
        ["AA", "Aa", "aa"],
        ["1.1", "1.10", "beta"],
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
        (
            flawed("not taken"),
            "x: took 1 cells without a digit for missing values, such as `not taken`",
        ),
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
    let censored = with_column(|at| if at % 16 == 1 { "<0.5".into() } else { format!("{at}.5") });
    shows(
        said("unnamed", &censored, "rank", "--response y"),
        &["left out x: `<0.5` on line 3", "Unreadable cells: 3; correct them, or leave them blank"],
    );
    let short = "y,x\n1,1.5\n2,2.5\n3,n.d.\n4,4.5\n5,5.5\n6,6.5\n";
    shows(said("unnamed", short, "rank", "--response y"), &["kept 1 rows with no x"]);
    let sparse = with_column(|at| if at < 5 { at.to_string() } else { String::new() });
    shows(
        said("unnamed", &sparse, "discriminate", "--label g"),
        &["35 of 40 rows have a ", "of 40)"],
    );
    shows(said("unnamed", &sparse, "rank", "--score"), &["left out column `g`: `a` on line 2"]);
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
        let class = ["a", "b"][at % 2];
        let size = ["12", "Large", "XL"][at % 3];
        let day = at * at % 28 + 1;
        let cost = 1000 * (at % 2) + 11 * at;
        let rate = at % 7;
        format!("{class};{day}/{}/2023;{cost},5 €;{size};{rate}%", at % 5 + 1)
    };
    let first = file("g;day;cost;size;rate", row);
    let predict = |rows: &str| {
        let options = "--dates day-first --decimal comma";
        let second = write("second", format!("day;cost;size;rate\n{rows}"));
        let output = run_on(
            "first",
            &first,
            "discriminate",
            &format!("--label g {options} --predict {second}"),
        );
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
