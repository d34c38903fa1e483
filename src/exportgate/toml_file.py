"""Reading a TOML file that a person has edited."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from exportgate.errors import SetupError

_T = TypeVar("_T")


def read_toml(path: Path, shape: type[_T]) -> _T:
    try:
        return TypeAdapter(shape).validate_python(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not in UTF-8. Save it as that.") from None
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        fault = error.errors()[
            0
        ]  # Pydantic's own message repeats the value, which may be a password.
        place = ".".join(part for part in map(str, fault["loc"]) if "[" not in part)
        raise SetupError(f"{path}: {place}: {fault['msg']}.") from None
