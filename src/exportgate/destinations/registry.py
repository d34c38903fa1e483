"""An application's destinations, and who may use each."""

from collections.abc import Container, Iterable, Iterator

from exportgate.destinations.base import Destination
from exportgate.errors import SetupError, problems, shown
from exportgate.i18n import Language, in_language
from exportgate.scenes.query.plan import DestinationRef


class Destinations:
    def __init__(self, declared: Iterable[Destination], scenes: Container[str]) -> None:
        self._by_name: dict[str, Destination] = {}
        for destination in declared:
            if not isinstance(destination, Destination):
                raise SetupError("`destinations` is a list such as [FolderDestination(…)].")
            if destination.name in self._by_name:
                raise SetupError(f"Two destinations are named {destination.name!r}.")
            for scene in destination.scenes or ():
                if scene not in scenes:
                    raise SetupError(
                        f"Destination {destination.name!r}: the scene {scene!r} is not declared."
                    )
            self._by_name[destination.name] = destination

    def __iter__(self) -> Iterator[Destination]:
        return iter(self._by_name.values())

    def open_to(self, tenant: str | None, scene: str) -> list[Destination]:
        own = [one for one in self if one.tenant == tenant]
        return [one for one in own if one.scenes is None or scene in one.scenes]

    def require(self, name: str, tenant: str | None, scene: str) -> Destination:
        """Another tenant's destination is like one that does not exist."""
        usable = {one.name: one for one in self.open_to(tenant, scene)}
        if name not in usable:
            raise problems.UNKNOWN_DESTINATION(name=shown(name), known=", ".join(usable) or "-")
        return usable[name]

    def require_unchanged(self, approved: DestinationRef, tenant: str | None, scene: str) -> None:
        usable = {(one.name, one.fingerprint) for one in self.open_to(tenant, scene)}
        if (approved.name, approved.fingerprint) not in usable:
            raise problems.DESTINATION_CHANGED(name=shown(approved.name))

    def label_of(self, name: str, language: Language) -> str:
        found = self._by_name.get(name)
        return in_language(found.label, language) if found else name
