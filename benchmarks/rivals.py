"""The same twelve columns, with the same formatting, as people export them without exportgate."""

import io
import subprocess

import pandas as pd
import polars as pl
import psycopg
import xlsxwriter
from rustpy_xlsxwriter import FastExcel

COLUMNS = """
SELECT c.iccid, c.msisdn, s.name AS shop, k.name AS carrier, c.device, c.package,
       (ARRAY['在库', '已分销', '已激活', '已停用'])[c.status] AS status, (ARRAY['开机', '停机', '未知'])[c.net] AS net,
       to_char(c.activated_at AT TIME ZONE 'Asia/Shanghai', 'YYYY-MM-DD HH24:MI:SS') AS activated_at,
       round(c.balance_cents / 100.0, 2) AS balance, c.used_mb, c.total_mb
FROM card c LEFT JOIN shop s ON s.id = c.shop_id LEFT JOIN carrier k ON k.id = c.carrier_id ORDER BY c.id
""".replace("\n", " ")
NUMBERS = dict.fromkeys(["balance", "used_mb", "total_mb"], pl.Float64)


def psql(url, *arguments):
    subprocess.run(
        ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", url, *arguments],
        check=True,
        stdout=subprocess.DEVNULL,
    )


def psql_copy(url, path, query=COLUMNS):
    psql(url, "-c", f"\\copy ({query}) TO '{path}' CSV HEADER")


def with_pandas(url, path):
    pd.read_sql(COLUMNS, url).to_csv(path, index=False, float_format="%.2f")


def with_xlsxwriter(url, path):
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with psycopg.connect(url) as connection, connection.cursor("rows") as rows:
        rows.itersize = 10_000
        with xlsxwriter.Workbook(path, options) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, [column.name for column in rows.execute(COLUMNS).description])
            for number, row in enumerate(rows, 1):
                sheet.write_row(number, 0, row)


def with_rustpy(url, path):
    copy = ["psql", "-Xq", url, "-c", f"COPY ({COLUMNS}) TO STDOUT CSV HEADER"]
    copied = io.BytesIO(subprocess.run(copy, check=True, capture_output=True).stdout)
    frame = pl.read_csv(copied, infer_schema=False, schema_overrides=NUMBERS)
    FastExcel(str(path)).sheet("cards", frame).save()
