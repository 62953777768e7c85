//! What a newcomer writes against the core types, with the data in the forms that people hold.

use condmean::nalgebra::{DMatrix, DVector, Vector4};
use condmean::*;

use crate::support::{all_close, refused};

struct Person {
    region: String,
    degree: Option<String>,
    age: u8,
    children: Option<u32>,
    born: Option<i32>,
    income: f64,
}

fn people() -> Vec<Person> {
    let person = |row: u8| Person {
        region: ["north", "south"][usize::from(row / 4)].into(),
        degree: (!row.is_multiple_of(2)).then(|| "law".into()),
        age: 20 + row * row % 11,
        children: (row != 2).then_some(u32::from(row % 3)),
        born: (row != 5).then_some(365 * i32::from(row)),
        income: f64::from(20 * (row / 4) + 4 * (row % 2) + row % 3),
    };
    (0..8).map(person).collect()
}

#[test]
fn a_list_of_structs_becomes_a_table_without_collecting() -> Result<()> {
    let people = people();
    let table = Table::new()
        .with_numbers("income", people.iter().map(|person| person.income))?
        .with_numbers("age", people.iter().map(|person| person.age))?
        .with_numbers("children", people.iter().map(|person| &person.children))?
        .with_numbers("adult", people.iter().map(|person| person.age > 20))?
        .with_dates("born", people.iter().map(|person| person.born))?
        .with_times("seen", (0..8).map(|row| 4_000_000_000 + row))?
        .with_character(Character::new("region", people.iter().map(|person| &person.region))?)?
        .with_character(Character::with_missing(
            "degree",
            people.iter().map(|person| &person.degree),
        )?)?;
    assert_eq!(table.numbers("age")?[..3], [20.0, 21.0, 24.0]);
    assert_eq!(table.numbers("adult")?[..2], [0.0, 1.0]);
    assert_eq!(table.numbers("seen")?[1], 4_000_000_001.0);
    assert_eq!(table.complete_rows(["children", "born"])?.dropped(), 2);
    let degree =
        Character::with_missing("degree", people.iter().map(|person| person.degree.as_deref()))?;
    assert_eq!(&degree, table.character("degree")?);

    let ranking = SooRanker::new()
        .rank(table.numbers("income")?, &table.characters(["degree", "region"])?)?;
    assert_eq!(ranking.order(), [1, 0]);
    let regions = Vec::from_iter(people.iter().map(|person| person.region.as_str()));
    let lda = Lda::fit(table.features(["income", "age"])?, &regions)?;
    assert_eq!(lda.predict(&table)?, regions);
    Ok(())
}

#[test]
fn columns_may_be_owned_borrowed_or_borrowed_twice() -> Result<(), Box<dyn std::error::Error>> {
    let slices: [(&str, &[f64]); 1] = [("x", &[1.0, 2.0])];
    let mut table = Table::new().with_numbers("owned", vec![Some(1_i64), Some(2)])?;
    for (name, values) in &slices {
        table = table.with_numbers(*name, values)?;
    }
    assert_eq!(table.numbers("x")?, table.numbers("owned")?);
    assert_eq!(Bins::quantiles(&[30_u8, 40, 50, 60], 2)?.edges(), [50.0]);
    Ok(())
}

#[test]
fn an_integer_that_would_be_rounded_is_refused() {
    let with = |last: u64| Table::new().with_numbers("id", [0, 1 << 60, last]);
    assert_eq!(with(1 << 53).unwrap().numbers("id").unwrap()[1], 2_f64.powi(60));
    refused(with((1 << 53) + 1), &["`id`", "9007199254740993", "row index 2"]);
    refused(with(u64::MAX), &["`id`", "row index 2"]);
    refused(Bins::quantiles(&[None, Some(i64::MIN + 1)], 2), &["row index 1", "round"]);
}

#[test]
fn vectors_and_columns_go_wherever_values_go() -> Result<()> {
    let data = DMatrix::from_row_slice(4, 2, &[1.0, 1.0, 3.0, 3.0, 5.0, 1.0, 7.0, 1.0]);
    let (y, weights): (DVector<f64>, _) = (data.column(0).into(), data.column(1));
    let by_half = Partition::from_labels(&DVector::from_vec(vec![0, 0, 1, 1]))?;
    let mean = ConditionalMean::new(&by_half);
    assert_eq!(mean.apply(&y)?, [2.0, 2.0, 6.0, 6.0]);
    assert_eq!(mean.residuals(data.column(0))?, [-1.0, 1.0, -1.0, 1.0]);
    assert_eq!(mean.class_means(&weights)?, [2.0, 1.0]);
    assert_eq!(mean.class_means(&Vector4::new(1.0_f32, 3.0, 5.0, 7.0))?, [2.0, 6.0]);
    assert_eq!(mean.class_means(Response::new(&y).frequencies(&weights))?, [2.5, 6.0]);
    all_close(&mean.class_means(Response::new(&y).sampling_weights(&weights))?, &[2.5, 6.0], 1e-15);
    let mut buffer = DVector::zeros(4);
    mean.apply_into(&y, buffer.as_mut_slice())?;
    assert_eq!(buffer[3], 6.0);

    let halves = [Character::from_partition("half", &by_half)];
    let parts = VarianceDecomposition::new(&y, &halves)?;
    assert_eq!((parts.terms()[0].name(), parts.terms()[0].share()), ("half", Some(0.8)));
    assert_eq!(SooRanker::new().rank(data.column(0), &halves)?.decomposition().total(), 5.0);
    assert_eq!(Bins::quantiles(&y, 2)?.character("y", &data.column(0))?.partition(), &by_half);
    let table = Table::new().with_numbers("y", &y)?.with_numbers("column", data.column(0))?;
    assert_eq!(table.numbers("y")?, table.numbers("column")?);
    Ok(())
}

#[test]
fn a_matrix_gives_what_its_columns_give() -> Result<()> {
    let rows = 3000;
    let columns = 40;
    let mut data = DMatrix::from_fn(rows + 1, columns, |row, at| ((row * (at + 2)) as f64).sin());
    let by_firm = Partition::from_labels((0..rows).map(|row| row % 7))?;
    let mean = ConditionalMean::new(&by_firm);
    let view = data.rows(1, rows);
    let fitted = mean.apply(&view.clone_owned())?;
    let left = mean.residuals(view)?;
    let means = mean.class_means(view)?;
    for (at, column) in view.column_iter().enumerate() {
        assert_eq!(fitted.column(at).as_slice(), mean.apply(column)?);
        assert_eq!(left.column(at).as_slice(), mean.residuals(column)?);
        assert_eq!(means.column(at).as_slice(), mean.class_means(column)?);
    }
    refused(mean.apply(&data), &["3001", "3000"]);
    data[(5, 33)] = f64::NAN;
    refused(mean.residuals(data.rows(1, rows)), &["column 33", "row index 4"]);
    Ok(())
}

#[test]
fn a_ranking_that_overfits_names_the_objective_that_does_not() -> Result<()> {
    let y =
        Vec::from_iter((0..64).map(|row| f64::from(row / 32) + f64::from(row * row).sin() / 2.0));
    let bit = |bit: u32| Character::new(format!("bit {bit}"), (0..64).map(|row| row >> bit & 1));
    let characters = (0..6).map(bit).collect::<Result<Vec<_>>>()?;
    let printed =
        |ranker: SooRanker| ranker.rank(&y, &characters).map(|ranking| ranking.to_string());
    let whole = printed(SooRanker::new())?;
    assert!(whole.contains("held-out share falls from") && whole.contains("Objective::HeldOut"));
    assert!(!printed(SooRanker::new().max_steps(2))?.contains("HeldOut"));
    assert!(!printed(SooRanker::new().objective(Objective::HeldOut))?.contains("HeldOut"));
    Ok(())
}

#[test]
fn integers_go_wherever_values_go() -> Result<()> {
    // Enough rows for the cells to replace them, and few enough that they do not.
    for rows in [6, 600] {
        let score = Vec::from_iter((0..rows).map(|row: u32| row * row % 17));
        let floats = Vec::from_iter(score.iter().map(|&points| f64::from(points)));
        let weights = Vec::from_iter((0..rows).map(|row| f64::from(row % 3)));
        let item = |levels| Character::new(format!("Q{levels}"), (0..rows).map(|row| row % levels));
        let items = vec![item(2)?, item(5)?];
        let rank = |response: Response<'_>| SooRanker::new().rank(response, &items);
        let mean = ConditionalMean::new(&items[1]);
        let [ours, theirs] = [Response::new(&score), Response::new(&floats)]
            .map(|plain| [plain, plain.frequencies(&weights), plain.sampling_weights(&weights)]);
        for (ours, theirs) in ours.into_iter().zip(theirs) {
            assert_eq!(rank(ours)?, rank(theirs)?);
            assert_eq!(mean.residuals(ours)?, mean.residuals(theirs)?);
            assert_eq!(ClassTable::new(ours, &items)?, ClassTable::new(theirs, &items)?);
        }
        assert_eq!(SooRanker::new().rank(&score, &items)?, rank((&floats).into())?);
        assert_eq!(mean.apply(&DVector::from_vec(score.clone()))?, mean.apply(&floats)?);
        let matrix = DMatrix::from_vec(score.len(), 1, score);
        assert_eq!(mean.apply(&matrix)?.as_slice(), mean.apply(&floats)?);
    }
    assert_eq!(VarianceDecomposition::new(&[-1, 3], &[])?.total(), 4.0);
    let inexact = [0, 1 << 53, (1_u64 << 53) + 1];
    refused(VarianceDecomposition::new(&inexact, &[]), &["9007199254740993", "row index 2"]);
    refused(ConditionalMean::new(Partition::trivial(3)?).apply(&inexact), &["row index 2"]);
    Ok(())
}

#[test]
fn plain_partitions_are_ranked_and_decomposed() -> Result<()> {
    let y = [1.0, 2.0, 11.0, 12.0];
    let crossed =
        vec![Partition::from_labels([0, 1, 0, 1])?, Partition::from_labels([0, 0, 1, 1])?];
    assert_eq!(SooRanker::new().rank(&y, &crossed)?.names(), ["partition 1", "partition 0"]);
    assert_eq!(VarianceDecomposition::new(&y, &crossed[..1])?.explained(), 0.25);
    assert_eq!(VarianceDecomposition::new(&y, &crossed)?.explained(), 25.25);
    assert_eq!(VarianceDecomposition::new(&y, &[])?.explained(), 0.0);
    assert_eq!(VarianceDecomposition::components(&y, &crossed)?[1], [-5.0, -5.0, 5.0, 5.0]);
    Ok(())
}

#[test]
fn a_class_mean_is_found_by_the_callers_index_or_label() -> Result<()> {
    let indexes = [1, 0, 1, 0];
    let y = [10.0, 1.0, 30.0, 3.0];
    let coded = Character::from_codes("x", &indexes, &["north", "south"])?;
    let means = ConditionalMean::new(&coded).class_means(&y)?;
    assert!(coded.levels().zip(means).eq([(Some("south"), 20.0), (Some("north"), 2.0)]));
    let partition = Partition::from_indexes(&indexes)?;
    let means = ConditionalMean::new(&partition).class_means(&y)?;
    assert!(partition.first_rows().map(|row| indexes[row]).zip(means).eq([(1, 20.0), (0, 2.0)]));
    Ok(())
}

#[test]
fn class_numbers_name_only_the_rows_that_they_were_fitted_on() -> Result<()> {
    let numbered = |labels: &[&str]| -> Result<[Character; 1]> {
        Ok([Character::from_partition("region", &Partition::from_labels(labels)?)])
    };
    let y = [1.0, 3.0, 11.0, 13.0];
    let own = numbered(&["N", "N", "S", "S"])?;
    let fitted = ClassTable::new(&y, &own)?;
    assert_eq!(fitted.predict(&own)?[3].mean, 12.0);
    let words = ["`region`", "from_partition"];
    refused(fitted.predict(&numbered(&["S", "N"])?), &words);
    // This partition equals the fitted one.
    let swapped = numbered(&["S", "S", "N", "N"])?;
    refused(fitted.predict(&swapped), &words);

    let [mut cells, mut other] = [CellTable::new(), CellTable::new()];
    cells.push(&y, &own)?;
    other.push(&y, &swapped)?;
    refused(cells.push(&y, &swapped), &words);
    refused(cells.merge(&other), &words);

    let table = |[region]: &[Character; 1]| {
        Table::new()
            .with_character(region.clone())?
            .with_numbers("x", [Some(0), Some(1), Some(3), None])
    };
    let lda = Lda::fit(table(&own)?.features(["region", "x"])?, &[0, 1, 0, 1])?;
    assert_eq!(lda.predict(&table(&own)?.complete_rows(["x"])?)?.len(), 3);
    refused(lda.predict(&table(&swapped)?), &words);
    Ok(())
}
