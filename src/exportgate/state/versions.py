"""Which migration the state database is at, and bringing it to the newest."""

from pathlib import Path

import sqlalchemy as sa

from exportgate.errors import ProblemError, SetupError
from exportgate.state.database import State, lock

VERSION_TABLE = "tb_export_version"
_MIGRATIONS = Path(__file__).with_name("migrations")


def known_versions() -> list[str]:
    """The migrations' numbers, oldest first. They come from the file names, without Alembic."""
    return sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def stored_version(state: State) -> str | None:
    """The number of the last migration that was run. None for a new database."""
    version_table = sa.table(VERSION_TABLE, sa.column("version_num"))
    try:
        with state.reading() as connection:
            if not sa.inspect(connection).has_table(VERSION_TABLE):
                return None
            version: str | None = connection.scalar(version_table.select())
    except ProblemError as error:
        fix = "Check EXPORTGATE_STATE_URL."
        raise _setup_error(state, error, cannot_be="opened", fix=fix) from None
    if version is not None and version not in known_versions():
        raise SetupError(
            f"The state database is at version {version}, newer than this exportgate. "
            "Upgrade exportgate."
        )
    return version


def migrate(state: State) -> None:
    """Run the missing migrations in one transaction."""
    if stored_version(state) == known_versions()[-1]:
        return
    from alembic import command, config  # Slow to import, and needed once in a release.

    settings = config.Config()
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    try:
        with state.writing() as connection:
            lock(connection, "migrate")
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")
    except ProblemError as error:
        fix = "Nothing was changed. Migrate as the owner of its tables."
        raise _setup_error(state, error, cannot_be="migrated", fix=fix) from None


def ensure_current(state: State) -> None:
    """Migrate the embedded database, and require any other to be migrated already.

    Other processes may share that one, so it changes only when an operator says so.
    """
    if state.embedded:
        migrate(state)
    require_current(state)


def require_current(state: State) -> None:
    if stored_version(state) != known_versions()[-1]:
        raise SetupError(
            "The state database lacks this version's tables. Run `exportgate migrate` first."
        )


def _setup_error(state: State, error: ProblemError, *, cannot_be: str, fix: str) -> SetupError:
    """An error that quotes the driver's message on one line."""
    driver_error = getattr(error.__cause__, "orig", error.__cause__)
    without_sql = str(driver_error).partition("\nLINE ")[0]
    reason = " ".join(without_sql.split()).rstrip(".?")
    return SetupError(f"The state database {state} cannot be {cannot_be}: {reason}. {fix}")
