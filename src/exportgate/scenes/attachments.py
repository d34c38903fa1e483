"""The interface through which a host describes its attachments."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic import HttpUrl, TypeAdapter, ValidationError

from exportgate.errors import problems


@dataclass(frozen=True, kw_only=True)
class Attachment:
    """A file that belongs to the `Links` field `field` of the row with the key `row` in `scene`.

    Whoever can currently see that field of that row may open it. `file_key` is None while there is
    no copy in the store.
    """

    scene: str
    row: tuple[int | str, ...]
    field: str
    file_key: str | None
    file_name: str | None


class Attachments(ABC):
    """A host's attachments.

    `base_url` is the absolute address of the admin front end. `base_url_setting` says where that is
    set, for use in messages.
    """

    def __init__(self, base_url: str | None, base_url_setting: str) -> None:
        self._base_url = (base_url or "").strip().rstrip("/")
        self._base_url_setting = base_url_setting

    @abstractmethod
    def find(self, ref: str) -> Attachment | None:
        """Return the attachment behind a reference. The engine decides who may open it."""

    def unsynced(self) -> int | None:
        """Count the attachments that are not yet copied into the store, for the metrics.

        None means "cannot say".
        """
        return None

    def base_url(self) -> str:
        """Return the base URL, or refuse the export if it is invalid.

        A relative or wrong link would stay wrong in every copy of the file, so this fails closed.
        """
        if not _is_valid_base_url(self._base_url):
            raise problems.LINK_BASE_INVALID(setting=self._base_url_setting)
        return self._base_url


def _is_valid_base_url(url: str) -> bool:
    try:
        TypeAdapter(HttpUrl).validate_python(url)
    except ValidationError:
        return False
    if not url.isprintable() or any(char in url for char in " ?#@\\"):
        return False
    return bool(urlsplit(url).netloc)
