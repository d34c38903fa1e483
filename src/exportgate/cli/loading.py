"""Finding a team's application by name."""

import importlib
import importlib.util
import os
import sys
import traceback
from pathlib import Path
from typing import Annotated

import typer

from exportgate.errors import SetupError
from exportgate.gate import ExportGate

DEFAULT_APP = "app.py"

_ABOUT_APP = "file.py or module, with :name if the ExportGate is not called `gate`."
App = Annotated[str, typer.Argument(envvar="EXPORTGATE_APP", help=_ABOUT_APP)]
AppOption = Annotated[str, typer.Option(envvar="EXPORTGATE_APP", help=_ABOUT_APP)]
DataDir = Annotated[
    Path | None, typer.Option(help="The folder for state, files and the master secret.")
]


def use_data_dir(data_dir: Path | None) -> None:
    """Put the folder in the environment, where the application and its workers read it."""
    if data_dir is not None:
        os.environ["EXPORTGATE_DATA_DIR"] = str(data_dir.resolve())


def load_gate(app: str) -> ExportGate:
    """Load the gate that `file.py`, `module` or either with `:name` points to."""
    location, _, name = app.partition(":")
    name = name or "gate"
    try:
        members = _run_file(Path(location)) if location.endswith(".py") else _import(location)
    except KeyError as error:
        if not _is_from_environment(error):
            raise
        raise SetupError(
            f"{location} reads the environment variable {error.args[0]}, which is not set."
        ) from None
    gate = members.get(name)
    if not isinstance(gate, ExportGate):
        raise SetupError(
            f"{location} has no ExportGate named {name!r}. "
            f"Add `{name} = ExportGate(…)`, or give {location}:name."
        )
    return gate


def _is_from_environment(error: KeyError) -> bool:
    *_, (innermost, _line) = traceback.walk_tb(error.__traceback__)
    return innermost.f_locals.get("self") is os.environ


def _run_file(path: Path) -> dict[str, object]:
    spec = importlib.util.spec_from_file_location("exportgate_application", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise SetupError(f"There is no file {path}.")
    sys.path.insert(0, str(path.resolve().parent))
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    spec.loader.exec_module(module)
    return vars(module)


def _import(module: str) -> dict[str, object]:
    sys.path.insert(0, str(Path.cwd()))
    try:
        return vars(importlib.import_module(module))
    except ModuleNotFoundError as error:
        is_module_or_parent = f"{module}.".startswith(f"{error.name}.")
        if not is_module_or_parent:
            raise  # The application exists, but one of its own imports is missing.
        raise SetupError(
            f"There is no module {module}. For a file, give its path ending in .py."
        ) from None
