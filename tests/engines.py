#!/usr/bin/env python3
"""Runs the SQL of docs/large-data.md on a real engine, and checks the crate's answer.

    python tests/engines.py duckdb      (pip install duckdb)
    python tests/engines.py spark       (pip install pyspark; needs Java)
    python tests/engines.py postgres    (needs initdb, pg_ctl and psql; starts a throwaway server)

The `summaries` example analyses the engine's groups and then the rows themselves. Every
figure must agree to 1e-9, on the penguins and on simulated tables of the same columns: a
plain one, one with a constant feature, and one with a feature that is the sum of the others.
"""

import argparse
import csv
import io
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOLERANCE = 1e-9
FEATURES = ["bill_length_mm", "bill_depth_mm", "body_mass_g"]

Rows = list[Sequence[object]]
# Runs a query over the table in a CSV file, and returns the header and the rows.
Engine = Callable[[Path, str], Rows]


@contextmanager
def duckdb_engine() -> Iterator[Engine]:
    import duckdb

    def query(table: Path, sql: str) -> Rows:
        with duckdb.connect() as connection:
            connection.read_csv(str(table), na_values="NA").create_view("penguins")
            result = connection.sql(sql)
            return [result.columns, *result.fetchall()]

    yield query


@contextmanager
def spark_engine() -> Iterator[Engine]:
    from pyspark.sql import SparkSession

    builder = SparkSession.Builder().master("local[2]").config("spark.ui.enabled", "false")
    session = builder.config("spark.driver.host", "127.0.0.1").getOrCreate()
    session.sparkContext.setLogLevel("ERROR")

    def query(table: Path, sql: str) -> Rows:
        frame = session.read.csv(str(table), header=True, inferSchema=True, nullValue="NA")
        frame.repartition(8).createOrReplaceTempView("penguins")
        result = session.sql(sql.replace("DOUBLE PRECISION", "DOUBLE"))
        return [result.columns, *result.collect()]

    with session:
        yield query


def postgres_programs() -> Path:
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        raise SystemExit("install PostgreSQL, and put its initdb on the PATH")
    return Path(found).resolve().parent


@contextmanager
def postgres_engine() -> Iterator[Engine]:
    """A server in a temporary folder, which listens only on a socket in that folder."""
    programs = postgres_programs()
    # PostgreSQL refuses to run as root, and PG variables could point psql at another server.
    user = "nobody" if os.geteuid() == 0 else None
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str, feed: str = "") -> str:
            command = [str(programs / program), *arguments]
            return subprocess.check_output(command, input=feed, text=True, user=user, cwd=folder, env=environment)

        def query(table: Path, sql: str) -> Rows:
            text = table.read_text(encoding="utf-8")
            header = next(csv.reader(io.StringIO(text)))
            columns = ", ".join(f"{quoted(name)} {'numeric' if name in FEATURES else 'text'}" for name in header)
            create = f"CREATE TEMPORARY TABLE penguins ({columns})"
            load = "COPY penguins FROM STDIN (FORMAT csv, HEADER, NULL 'NA')"
            options = ["-X", "-q", "--csv", "-v", "ON_ERROR_STOP=1", "-h", folder, "-U", "test", "-d", "postgres"]
            result = run("psql", *options, "-c", create, "-c", load, "-c", sql, feed=text)
            return list(csv.reader(io.StringIO(result)))

        run("initdb", "-D", "data", "-U", "test", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", shlex.join(["-h", "", "-k", folder]))
        try:
            yield query
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "fast")


def quoted(name: str) -> str:
    """A column's name as an SQL identifier, whatever it holds."""
    return '"' + name.replace('"', '""') + '"'


def write(path: Path, rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def simulate(folder: Path, kind: str) -> Path:
    """200,000 rows with gaps, rare islands and correlated measurements."""
    draw = random.Random(0)
    rows: Rows = [["species", "island", "sex", *FEATURES]]
    for _ in range(200_000):
        species, sex, island = draw.randrange(5), draw.randrange(3), int(draw.paretovariate(0.7))
        size = draw.gauss(species + sex, 2)
        length = draw.gauss(40 + size, 1)
        depth = 0.1 if kind == "constant" else draw.gauss(17 + species % 2, 1)
        mass = length + depth if kind == "dependent" else 4000 + 30 * size + island % 7
        labels = [f"s{species}", f"i{island}", ["f", "m", "NA"][sex]]
        rows.append([*labels, length, depth, mass if draw.random() < 0.99 else "NA"])
    return write(folder / f"{kind}.csv", rows)


def complete(table: Path, columns: list[str], path: Path) -> Path:
    with table.open(newline="") as file:
        header, *rows = csv.reader(file)
    needed = [header.index(column) for column in columns]
    return write(path, [header, *(row for row in rows if all(row[at] != "NA" for at in needed))])


def analyse(*arguments: object) -> object:
    command = ["cargo", "run", "--quiet", "--all-features", "--example", "summaries", "--"]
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
    engines = {"duckdb": duckdb_engine, "spark": spark_engine, "postgres": postgres_engine}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=engines)
    engine = engines[parser.parse_args().engine]
    manual = (ROOT / "docs" / "large-data.md").read_text(encoding="utf-8")
    variance_sql, lda_sql = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    characters = ["--characters", "species,island,sex"]
    classes = ["--label", "species", "--features", ",".join(FEATURES)]
    jobs = [
        ("variance", variance_sql, characters, ["body_mass_g"], ["--response", "body_mass_g"]),
        ("lda", lda_sql, classes, FEATURES, ["--rows"]),
    ]
    verdicts = []
    with tempfile.TemporaryDirectory() as name, engine() as query:
        folder = Path(name)
        simulated = [simulate(folder, kind) for kind in ["plain", "constant", "dependent"]]
        for table in [ROOT / "data" / "penguins.csv", *simulated]:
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
