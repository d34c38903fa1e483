"""How a host sets the console up."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from exportgate.errors import SetupError


@dataclass(frozen=True, kw_only=True)
class Console:
    """docs/console.md explains each member."""

    title: str = "exportgate"
    cookie: str | None = None
    storage_key: str = "exportgate.token"
    login_url: str | None = None
    lists: Mapping[str, str] = field(default_factory=dict)
    extension: Path | None = None

    def __post_init__(self) -> None:
        if self.login_url is not None and not re.match("/|https?://", self.login_url):
            raise SetupError("The console's login_url must start with /, http:// or https://.")
        if self.cookie and not self.login_url:
            raise SetupError(
                "A console that reads the host's cookie needs the host's login_url too."
            )
