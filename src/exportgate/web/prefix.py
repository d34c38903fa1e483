"""Serving under a path prefix, whether or not the proxy takes it off."""

from dataclasses import dataclass

from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass(frozen=True)
class UnderPrefix:
    """Puts the prefix in both `root_path` and `path`.

    ASGI requires both. Mounted files are not found otherwise.
    """

    app: ASGIApp
    prefix: str
    own_paths: tuple[str, ...]
    """Paths that start like this have no prefix, even if the prefix is /api."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"]
            has_prefix = path.startswith(f"{self.prefix}/") and not path.startswith(self.own_paths)
            if not has_prefix:
                path = self.prefix + path
            scope = {**scope, "root_path": self.prefix, "path": path}
        await self.app(scope, receive, send)
