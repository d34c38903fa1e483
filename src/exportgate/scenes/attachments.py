"""What a host tells of its attachments."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic import HttpUrl, TypeAdapter, ValidationError

from exportgate.errors import problems


@dataclass(frozen=True, kw_only=True)
class Attachment:
    """A file that belongs to the `Links` field `field` of the row with the key `row` in `scene`.

    Whoever can see that field of that row now may open it. `file_key` is None while there is no copy in the store.
    """

    scene: str
    row: tuple[int | str, ...]
    field: str
    file_key: str | None
    file_name: str | None


class Attachments(ABC):
    """`base_url` is the admin front end's absolute address; `base_url_setting` says, in messages, where it is set."""

    def __init__(self, base_url: str | None, base_url_setting: str) -> None:
        self._base_url = (base_url or "").strip().rstrip("/")
        self._base_url_setting = base_url_setting

    @abstractmethod
    def find(self, ref: str) -> Attachment | None:
        """The attachment behind a reference. The engine decides who may open it."""

    def unsynced(self) -> int | None:
        """How many attachments are not yet copied into the store, for the metrics. None means "cannot say"."""
        return None

    def base_url(self) -> str:
        """A relative or wrong link would stay wrong in every copy of the file, so doubt refuses the export."""
        url = self._base_url
        try:
            TypeAdapter(HttpUrl).validate_python(url)
        except ValidationError:
            url = ""
        if (
            not url.isprintable()
            or any(mark in url for mark in " ?#@\\")
            or not urlsplit(url).netloc
        ):
            raise problems.LINK_BASE_INVALID(setting=self._base_url_setting)
        return url
