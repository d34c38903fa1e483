"""A replacement for a mail server, for trying things out.

Each employee's messages go into a text file. That includes file passwords.
"""

from pathlib import Path

from exportgate import Channel, Medium


class MailFolder(Channel):
    medium = Medium.EMAIL

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def send(self, address: str, subject: str, body: str) -> None:
        self._folder.mkdir(0o700, exist_ok=True)
        login = address.partition("@")[0]
        with (self._folder / f"{login}.txt").open("a", encoding="utf-8") as inbox:
            inbox.write(f"{subject}\n{body}\n\n")
