"""The channels that deliver messages: e-mail, SMS, and a shared one for alerts."""

import ipaddress
import smtplib
import ssl
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from enum import StrEnum
from urllib.parse import unquote, urlsplit

from exportgate.errors import SetupError, needing_extra
from exportgate.notify.phone_numbers import international_digits
from exportgate.settings import Settings

_TIMEOUT_SECONDS = 10
_DEFAULT_PORTS = {"smtp": 587, "smtps": 465}
_SMTP_SETUP_MESSAGE = (
    "E-mail needs EXPORTGATE_SMTP_URL, as smtp://user:password@host:587, and EXPORTGATE_MAIL_FROM."
)


class Medium(StrEnum):
    EMAIL = "email"
    SMS = "sms"
    SHARED = "shared"
    """A place that several people read, such as a group chat. It never gets a code or password."""


class Channel(ABC):
    medium: Medium

    @abstractmethod
    def send(self, address: str, subject: str, body: str) -> None:
        """Deliver plain text, or raise. A shared channel is given no address."""

    def check(self) -> None:  # noqa: B027
        """For `exportgate doctor`: raise if nothing could be sent. It sends nothing."""


class Smtp(Channel):
    """E-mail. It carries codes and passwords, so it needs TLS unless the server is local."""

    medium = Medium.EMAIL

    def __init__(self, url: str, sender: str | None) -> None:
        try:
            self._url = urlsplit(url)
            self._port = self._url.port or _DEFAULT_PORTS[self._url.scheme]
        except (ValueError, KeyError):
            raise SetupError(_SMTP_SETUP_MESSAGE) from None
        if self._url.scheme not in _DEFAULT_PORTS or not self._url.hostname or not sender:
            raise SetupError(_SMTP_SETUP_MESSAGE)
        self._host = self._url.hostname
        self._sender = sender

    def send(self, address: str, subject: str, body: str) -> None:
        mail = EmailMessage()
        mail["From"] = self._sender
        mail["To"] = address
        mail["Subject"] = subject
        mail["Date"] = formatdate()
        mail["Message-ID"] = make_msgid(domain="exportgate.invalid")
        mail.set_content(body, cte="base64")
        with self._logged_in() as server:
            server.send_message(mail, to_addrs=[address])

    def check(self) -> None:
        with self._logged_in() as server:
            server.noop()

    @contextmanager
    def _logged_in(self) -> Iterator[smtplib.SMTP]:
        with self._connect() as server:
            if self._url.scheme == "smtp" and not self._is_local():
                server.starttls(context=ssl.create_default_context())
            if self._url.username:
                server.login(unquote(self._url.username), unquote(self._url.password or ""))
            yield server

    def _connect(self) -> smtplib.SMTP:
        if self._url.scheme == "smtps":
            return smtplib.SMTP_SSL(
                self._host,
                self._port,
                timeout=_TIMEOUT_SECONDS,
                context=ssl.create_default_context(),
            )
        return smtplib.SMTP(self._host, self._port, timeout=_TIMEOUT_SECONDS)

    def _is_local(self) -> bool:
        with suppress(ValueError):
            return ipaddress.ip_address(self._host).is_loopback
        return self._host == "localhost"


class Apprise(Channel):
    """Any service that Apprise knows. In an SMS gateway's URL, `{phone}` stands for the number."""

    def __init__(self, medium: Medium, url: str, settings: Settings, *, setting: str) -> None:
        with needing_extra("apprise", setting):
            import apprise
        self.medium = medium
        self._url = url
        self._settings = settings
        self._apprise = apprise.Apprise
        # Without the number in it, the URL would send everyone's codes and passwords to one place.
        if medium is Medium.SMS and "{phone}" not in url:
            raise SetupError(f"{setting} must hold {{phone}} where the recipient's number goes.")
        if not self._apprise().add(url.replace("{phone}", "8613800000000")):
            raise SetupError(f"{setting} is not a URL that Apprise knows.")

    def send(self, address: str, subject: str, body: str) -> None:
        service = self._apprise()
        url = self._url
        if self.medium is Medium.SMS:
            url = url.replace("{phone}", international_digits(address, self._settings))
        service.add(url)
        if not service.notify(body=body, title=subject, body_format="text"):
            raise ConnectionError("Apprise could not deliver the message.")


def channels_from(settings: Settings) -> list[Channel]:
    channels: list[Channel] = []
    if settings.smtp_url:
        channels.append(Smtp(settings.smtp_url.get_secret_value(), settings.mail_from))
    if settings.sms_url:
        url = settings.sms_url.get_secret_value()
        channels.append(Apprise(Medium.SMS, url, settings, setting="EXPORTGATE_SMS_URL"))
    if settings.alert_url:
        url = settings.alert_url.get_secret_value()
        channels.append(Apprise(Medium.SHARED, url, settings, setting="EXPORTGATE_ALERT_URL"))
    return channels


def one_for_each_medium(channels: list[Channel]) -> list[Channel]:
    """Refuse two channels for one medium. A message takes one, so the other would never be used."""
    by_medium: dict[str, Channel] = {}
    for channel in channels:
        first = by_medium.setdefault(channel.medium, channel)
        if first is not channel:
            raise SetupError(
                f"There are two channels for {channel.medium}: "
                f"{type(first).__name__} and {type(channel).__name__}. "
                "Keep one, by the setting or in `channels`. "
                "To reach two places, let one channel send to both."
            )
    return channels
