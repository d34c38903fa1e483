"""In place of a mail server: each employee's messages, file passwords included, go into a text file."""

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
