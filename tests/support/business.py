"""The business database of a test."""

import time

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from exportgate import Source


def _large_enough(type_):
    """MariaDB's plain TEXT holds only 64 KiB."""
    if type_ is sa.Text:
        return sa.Text().with_variant(mysql.MEDIUMTEXT(), "mysql")
    return type_


class Business:
    """The business database, as its own application writes it."""

    def __init__(self, url):
        self.url = url
        self.engine = sa.create_engine(url)
        self.metadata = sa.MetaData()
        self.is_postgresql = self.engine.dialect.name == "postgresql"
        self.is_mariadb = self.engine.dialect.name == "mysql"

    def source(self, **options):
        return Source(self.url, **{"naive_timezone": "UTC", **options})

    def table(self, name, columns, rows=()):
        declared = [sa.Column(key, _large_enough(type_)) for key, type_ in columns.items()]
        table = sa.Table(name, self.metadata, *declared)
        table.create(self.engine)
        self.insert(table, rows)
        return table

    def insert(self, table, rows):
        rows = [dict(zip(table.c.keys(), row, strict=True)) for row in rows]
        if rows:
            with self.engine.begin() as connection:
                connection.execute(table.insert(), rows)

    def execute(self, statement):
        if isinstance(statement, str):
            statement = sa.text(statement)
        with self.engine.begin() as connection:
            connection.execute(statement)

    def let_tables_age(self):
        """On MariaDB, wait until all tables are over two seconds old.

        The engine repeats a read if a loader's table is younger, as it may have been replaced.
        """
        if self.is_mariadb:
            time.sleep(2.1)

    def series(self, count):
        """SQL for a table `series` of the numbers n from 1 to `count`."""
        numbers = f"SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < {count}"
        return f"WITH RECURSIVE series(n) AS ({numbers})"

    def fill(self, table, count, values):
        """Insert `count` rows, whose values are SQL of their number n."""
        self.execute(f"INSERT INTO {table} {self.series(count)} SELECT {values} FROM series")
