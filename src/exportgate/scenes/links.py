"""A field of links to attachments.

A link leads to a landing page. It holds nothing that opens the file by itself.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import quote

from exportgate.i18n import Language, Message
from exportgate.scenes.cells import Column
from exportgate.scenes.fields import Text

LANDING_PATH = "/export-attachments"


class LinkState(StrEnum):
    READY = "ready"
    PENDING = "pending"
    """Not yet copied into the private store. An export fails, as its file would be incomplete."""
    UNAVAILABLE = "unavailable"
    """It can never be copied."""


@dataclass(frozen=True)
class Link:
    ref: str
    name: str | None = None
    state: LinkState = LinkState.READY


class Links(Text):
    """A field whose value a `Batch` loads as a list of `Link`.

    A cell has one `name: URL` line for each link.
    """

    def column(self, header: str) -> Column:
        return Column(header, self.kind, content="links")


_IN_PLACE_OF_URL = {
    LinkState.PENDING: Message("link.pending"),
    LinkState.UNAVAILABLE: Message("link.unavailable"),
}


def link_lines(links: Sequence[Link], base_url: str, language: Language) -> str:
    lines = []
    for number, link in enumerate(links, 1):
        # A line break in a name could pass for another attachment's line.
        name = re.sub(r"\s+", " ", link.name or "").strip()
        if not name:
            name = Message("link.unnamed", number=str(number)).render(language)
        state = LinkState(link.state)
        if state is LinkState.READY:
            lines.append(f"{name}: {base_url}{LANDING_PATH}/{quote(link.ref, safe='')}")
        else:
            lines.append(f"{name}: {_IN_PLACE_OF_URL[state].render(language)}")
    return "\n".join(lines)
