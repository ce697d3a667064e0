"""Real SQLite, DuckDB and PostgreSQL behind one call: load a table, and run a query on it."""

import contextlib
import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile

import duckdb
import pandas as pd
import psycopg
from conftest import require

TYPES = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp", "m": "interval"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def cells(column, dialect):
    """None for missing, but where the database has NaN, every other missing number is that."""
    values = [None if pd.isna(value) else value for value in column.astype(object)]
    if column.dtype.kind == "f" and dialect != "sqlite":
        return [float("nan") if v is None and k % 2 else v for k, v in enumerate(values)]
    if column.dtype.kind == "M" and dialect == "sqlite":
        return [value and value.isoformat() for value in values]
    return values


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, X, table="data"):
        X, run = X.assign(row=range(len(X))), self.connection.execute
        types = [TYPES.get(dtype.kind, "text") for dtype in X.dtypes]
        types = [
            "timestamptz" if getattr(dtype, "tz", None) else kind
            for dtype, kind in zip(X.dtypes, types, strict=True)
        ]
        declared = ", ".join(f"{quoted(name)} {kind}" for name, kind in zip(X, types, strict=True))
        run(f"DROP TABLE IF EXISTS {quoted(table)}")
        run(f"CREATE TABLE {quoted(table)} ({declared})")
        columns = [cells(X[name], self.dialect) for name in X]
        if self.dialect == "postgresql":
            with self.connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
                for row in zip(*columns, strict=True):
                    copy.write_row(row)
        elif self.dialect == "duckdb":
            import pyarrow as pa

            self.connection.register("given", pa.table(columns, list(map(str, range(len(types))))))
            run(f"INSERT INTO {quoted(table)} SELECT * FROM given")
        else:
            insert = f"INSERT INTO {quoted(table)} VALUES ({', '.join('?' * len(types))})"
            self.connection.executemany(insert, zip(*columns, strict=True))

    def run(self, sql):
        return self.connection.execute(sql).fetchall()


@contextlib.contextmanager
def postgresql():
    """A server of our own, on a socket in a temporary folder."""
    programs = [shutil.which("pg_ctl"), *glob.glob("/usr/lib/postgresql/*/bin/pg_ctl")]
    require(any(programs), "needs PostgreSQL's pg_ctl")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:

        def control(*arguments):
            command = [next(filter(None, programs)), "-s", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder)

        if user:
            shutil.chown(folder, user)
        control("init", "-o", "-U tester -A trust -E UTF8 --no-locale --no-sync")
        control("start", "-l", f"{folder}/log", "-o", f"-k {folder} -h '' -F")
        try:
            with psycopg.connect(
                host=folder, user="tester", dbname="postgres", autocommit=True
            ) as c:
                yield c
        finally:
            control("stop", "-m", "immediate")


@contextlib.contextmanager
def connect(dialect):
    if dialect == "postgresql":
        opened = postgresql()
    else:
        opened = contextlib.closing(
            (sqlite3 if dialect == "sqlite" else duckdb).connect(":memory:")
        )
    with opened as connection:
        yield Database(dialect, connection)
