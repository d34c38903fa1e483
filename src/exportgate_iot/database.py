"""The platform's own connection to its database, which can write.

Exports do not use it. They read through a read-only `Source`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from exportgate import SetupError


class Database:
    def __init__(self, url: str | sa.URL) -> None:
        try:
            self.url = sa.make_url(url)
            if self.url.drivername == "postgres":  # SQLAlchemy knows only the long name.
                self.url = self.url.set(drivername="postgresql")
            self._is_sqlite = self.url.get_backend_name() == "sqlite"
            arguments: dict[str, Any] = {"connect_timeout": 10}
            if self.url.get_driver_name() == "psycopg":
                # Prepared statements fail behind a pooler such as PgBouncer.
                arguments["prepare_threshold"] = None
            if self._is_sqlite:
                # The driver must not begin transactions, because `writing` does.
                arguments = {"timeout": 30, "isolation_level": None}
            self.engine = sa.create_engine(
                self.url, connect_args=arguments, hide_parameters=True, pool_pre_ping=True
            )
        except (sa.exc.ArgumentError, ValueError):
            raise SetupError(
                "JUNHONG_DATABASE_URL must look like postgresql://user@host/name."
            ) from None
        except ModuleNotFoundError:
            raise SetupError(
                "PostgreSQL needs the extra `postgresql`: pip install '.[postgresql]'."
            ) from None

    def reading(self) -> sa.Connection:
        return self.engine.connect()

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self.engine.begin() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def upsert(self, table: sa.Table) -> Any:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return sqlite.insert(table) if self._is_sqlite else postgresql.insert(table)

    def migrate(self) -> None:
        from alembic import command, config  # Slow to import, and workers never need it.

        settings = config.Config()
        scripts = str(Path(__file__).with_name("migrations"))
        # Alembic reads "%" in an option as the start of a placeholder.
        settings.set_main_option("script_location", scripts.replace("%", "%%"))
        try:
            if self._is_sqlite:
                Path(self.url.database or "").touch(0o600)
                # In WAL mode, a long export does not block logins.
                with self.reading() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            with self.writing() as connection:
                settings.attributes["connection"] = connection
                command.upgrade(settings, "head")
        except (sa.exc.OperationalError, OSError) as error:
            cause = getattr(error, "orig", error)
            raise SetupError(f"The platform's database cannot be migrated: {cause}") from None

    def close(self) -> None:
        self.engine.dispose()
