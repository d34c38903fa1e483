"""Reading a TOML file that a person has edited."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from exportgate.errors import SetupError

_T = TypeVar("_T")


def read_toml(path: Path, shape: type[_T]) -> _T:
    """Parse the file, and validate it as the type `shape`."""
    try:
        text = path.read_text("utf-8-sig")  # Some Windows editors write a byte order mark.
        return TypeAdapter(shape).validate_python(tomllib.loads(text))
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not in UTF-8. Save it as that.") from None
    except tomllib.TOMLDecodeError as error:
        raise SetupError(
            f"{path} is not valid TOML: {error}. Use only straight quotes, and put them around "
            'a name that has other characters than A-Z and 0-9, as in ["管家".order].'
        ) from None
    except ValidationError as error:
        # Pydantic's own message repeats the value, which may be a password.
        first = error.errors()[0]
        # A part with brackets names a branch of a union, such as `list[str]`. It is not a key.
        keys = [part for part in map(str, first["loc"]) if "[" not in part]
        raise SetupError(f"{path}: {'.'.join(keys)}: {first['msg']}.") from None
