#!/usr/bin/env python3
"""Runs the SQL of docs/large-data.md on a real engine, and checks the crate's answer.

    python tests/engines.py duckdb    (pip install duckdb)
    python tests/engines.py spark     (pip install pyspark; needs Java)

The `summaries` example analyses the engine's groups and then the rows themselves. Every
figure must agree to 1e-9, on the penguins and on a simulated table of the same columns.
"""

import argparse
import csv
import json
import random
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOLERANCE = 1e-9
FEATURES = ["bill_length_mm", "bill_depth_mm", "body_mass_g"]

Rows = list[Sequence[object]]
# Runs a query over the table in a CSV file, and returns the header and the rows.
Engine = Callable[[Path, str], Rows]


def duckdb_engine() -> Engine:
    import duckdb

    def query(table: Path, sql: str) -> Rows:
        with duckdb.connect() as connection:
            connection.read_csv(str(table), na_values="NA").create_view("penguins")
            result = connection.sql(sql)
            return [result.columns, *result.fetchall()]

    return query


def spark_engine() -> Engine:
    from pyspark.sql import SparkSession

    builder = SparkSession.Builder().master("local[2]").config("spark.ui.enabled", "false")
    session = builder.config("spark.driver.host", "127.0.0.1").getOrCreate()
    session.sparkContext.setLogLevel("ERROR")

    def query(table: Path, sql: str) -> Rows:
        frame = session.read.csv(str(table), header=True, inferSchema=True, nullValue="NA")
        frame.repartition(8).createOrReplaceTempView("penguins")
        result = session.sql(sql)
        return [result.columns, *result.collect()]

    return query


def write(path: Path, rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def simulate(path: Path) -> Path:
    """200,000 rows with gaps, rare islands and correlated measurements."""
    draw = random.Random(0)
    rows: Rows = [["species", "island", "sex", *FEATURES]]
    for _ in range(200_000):
        species, sex, island = draw.randrange(5), draw.randrange(3), int(draw.paretovariate(0.7))
        size = draw.gauss(species + sex, 2)
        mass = 4000 + 30 * size + island % 7 if draw.random() < 0.99 else "NA"
        bill = [draw.gauss(40 + size, 1), draw.gauss(17 + species % 2, 1)]
        rows.append([f"s{species}", f"i{island}", ["f", "m", "NA"][sex], *bill, mass])
    return write(path, rows)


def complete(table: Path, columns: list[str], path: Path) -> Path:
    with table.open(newline="") as file:
        header, *rows = csv.reader(file)
    needed = [header.index(column) for column in columns]
    return write(path, [header, *(row for row in rows if all(row[at] != "NA" for at in needed))])


def analyse(*arguments: object) -> object:
    command = ["cargo", "run", "--quiet", "--features", "serde", "--example", "summaries", "--"]
    return json.loads(subprocess.check_output([*command, *map(str, arguments)], cwd=ROOT))


def difference(found: object, expected: object) -> float:
    """The largest difference between figures, relative to those above 1."""
    if isinstance(found, dict) and isinstance(expected, dict) and found.keys() == expected.keys():
        return max(difference(found[key], expected[key]) for key in expected)
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return max(map(difference, found, expected), default=0.0)
    if isinstance(found, float) and isinstance(expected, float):
        return abs(found - expected) / max(1.0, abs(expected))
    return 0.0 if found == expected else float("inf")


def main() -> int:
    engines = {"duckdb": duckdb_engine, "spark": spark_engine}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=engines)
    query = engines[parser.parse_args().engine]()
    manual = (ROOT / "docs" / "large-data.md").read_text(encoding="utf-8")
    variance_sql, lda_sql = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    characters = ["--characters", "species,island,sex"]
    classes = ["--label", "species", "--features", ",".join(FEATURES)]
    jobs = [
        ("variance", variance_sql, characters, ["body_mass_g"], ["--response", "body_mass_g"]),
        ("lda", lda_sql, classes, FEATURES, ["--rows"]),
    ]
    verdicts = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for table in [ROOT / "data" / "penguins.csv", simulate(folder / "simulated.csv")]:
            for job, sql, options, needed, on_rows in jobs:
                groups = write(folder / "groups.csv", query(table, sql))
                rows = complete(table, needed, folder / "rows.csv")
                direct = analyse(job, rows, *options, *on_rows)
                largest = difference(analyse(job, groups, *options), direct)
                print(f"{table.name} {job}: largest difference {largest:.1e}")
                verdicts.append(largest <= TOLERANCE)
    print(f"engines: {verdicts.count(True)} passed, {verdicts.count(False)} failed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    raise SystemExit(main())
