"""Serving under a path prefix, whether or not the proxy takes it off."""

from dataclasses import dataclass

from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass(frozen=True)
class UnderPrefix:
    """ASGI wants the prefix in both `root_path` and `path`; mounted files are not found otherwise."""

    app: ASGIApp
    prefix: str
    own: tuple[str, ...]
    """Our own paths, which a prefix such as /api must not be mistaken for the start of."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"]
            has_prefix = path.startswith(f"{self.prefix}/") and not path.startswith(self.own)
            scope = {
                **scope,
                "root_path": self.prefix,
                "path": path if has_prefix else self.prefix + path,
            }
        await self.app(scope, receive, send)
