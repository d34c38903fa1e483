"""Exports of the same twelve columns, as people make them without exportgate."""

import io
import subprocess

import pandas as pd
import polars as pl
import psycopg
import xlsxwriter
from rustpy_xlsxwriter import FastExcel

from benchmarks.cards import QUERY
from benchmarks.psql import psql_copy

NUMBERS = dict.fromkeys(["balance", "used_mb", "total_mb"], pl.Float64)


def with_psql(url, path):
    psql_copy(url, path, QUERY)


def with_pandas(url, path):
    pd.read_sql(QUERY, url).to_csv(path, index=False, float_format="%.2f")


def with_xlsxwriter(url, path):
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with psycopg.connect(url) as connection, connection.cursor("rows") as rows:
        rows.itersize = 10_000
        with xlsxwriter.Workbook(path, options) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, [column.name for column in rows.execute(QUERY).description])
            for number, row in enumerate(rows, 1):
                sheet.write_row(number, 0, row)


def with_rustpy(url, path):
    copy = ["psql", "-Xq", url, "-c", f"COPY ({QUERY}) TO STDOUT CSV HEADER"]
    copied = io.BytesIO(subprocess.run(copy, check=True, capture_output=True).stdout)
    frame = pl.read_csv(copied, infer_schema=False, schema_overrides=NUMBERS)
    FastExcel(str(path)).sheet("cards", frame).save()
