"""Settings.

An application may give its own defaults in code. `EXPORTGATE_*` variables override them.
"""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, HttpUrl, IPvAnyNetwork, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from exportgate.errors import SetupError
from exportgate.i18n import Language

_PREFIX = "EXPORTGATE_"


class Settings(BaseSettings):
    """docs/settings.md explains each."""

    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("exportgate-data")
    state_url: SecretStr | None = None
    master_secret: SecretStr | None = Field(None, min_length=32)
    old_master_secrets: SecretStr = SecretStr("")
    timezone: ZoneInfo = ZoneInfo("UTC")
    language: Language = "en"
    public_url: HttpUrl | None = None
    root_path: str = Field("", pattern=r"^(/[\w.~-]+)*$")
    trusted_proxies: Annotated[tuple[IPvAnyNetwork, ...], NoDecode] = ()

    broker_url: SecretStr | None = None
    broker_prefix: str = "exportgate:"
    storage_url: str | None = None
    s3_endpoint: HttpUrl | None = None
    s3_public_endpoint: HttpUrl | None = None
    s3_addressing: Literal["auto", "path", "virtual"] = "auto"
    s3_signature: Literal["s3v4", "s3"] = "s3v4"
    metrics_token: SecretStr | None = Field(None, min_length=16)

    smtp_url: SecretStr | None = None
    mail_from: str | None = None
    sms_url: SecretStr | None = None
    sms_country_code: str | None = None
    alert_url: SecretStr | None = None

    checkpoint_dir: Path | None = None
    audit_file: Path | None = None
    audit_sink_url: SecretStr | None = None
    time_stamp_url: HttpUrl | None = None

    workers: int = Field(2, ge=0)
    source_queries: int = Field(8, ge=1)
    shard_rows: int = Field(25_000, ge=1, le=25_000)
    lease_seconds: float = Field(15, gt=0)
    poll_seconds: float = Field(0.5, gt=0)
    max_attempts: int = Field(8, ge=1)

    max_rows: int = Field(20_000_000, ge=1)
    max_unfinished_tasks: int = Field(5, ge=1)
    max_refusals_per_minute: int = Field(120, ge=1)
    max_events_per_minute: int = Field(600, ge=1)
    marks: bool = True
    ledger_days: int = Field(1827, ge=1, le=36_500)
    file_minutes: float = Field(30, gt=0)
    pdf_fonts: Annotated[tuple[Path, ...], NoDecode] = ()

    def __init__(self, **defaults: Any) -> None:
        _refuse_misspelt([name.upper() for name in type(self).model_fields])
        try:
            super().__init__(**defaults)
        except ValidationError as error:
            # Pydantic's own message repeats the value, which may be a secret.
            problems = []
            for detail in error.errors():
                name = str(detail["loc"][0]).upper()
                problems.append(f"{_PREFIX}{name}: {detail['msg']}")
            raise SetupError(f"A setting is wrong. {'; '.join(problems)}") from None

    @property
    def checkpoint_folder(self) -> Path:
        return self.checkpoint_dir or self.data_dir / "checkpoints"

    @property
    def shipped_file(self) -> Path:
        return self.audit_file or self.data_dir / "audit" / "events.jsonl"

    @field_validator("trusted_proxies", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("pdf_fonts", mode="before")
    @classmethod
    def _split_paths(cls, value: object) -> object:
        if isinstance(value, str | Path):
            return [path.strip() for path in str(value).split(",") if path.strip()]
        return value

    @field_validator("master_secret")
    @classmethod
    def _is_one_word(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret and re.search(r"[\s,]", secret.get_secret_value()):
            raise ValueError(
                "it cannot have spaces or commas, which separate the old secrets after a rotation"
            )
        return secret

    @field_validator("sms_country_code", mode="before")
    @classmethod
    def _is_country_code(cls, value: object) -> str | None:
        if value is None:
            return None
        code = str(value).removeprefix("+")
        if not re.fullmatch(r"[1-9][0-9]{0,2}", code):
            raise ValueError("it must be a calling code, such as 86 or 1")
        return code

    @field_validator("storage_url")
    @classmethod
    def _is_bucket(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"s3://[a-z0-9][a-z0-9.-]+(/[\w-][\w.-]*)*/?", url):
            raise ValueError("it must look like s3://bucket or s3://bucket/prefix")
        return url

    @field_validator("broker_url")
    @classmethod
    def _is_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://")):
            raise ValueError("it must start with redis:// or rediss://")
        return url

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The first source wins, so the environment overrides the code.
        return env_settings, init_settings


def _refuse_misspelt(known: list[str]) -> None:
    """Refuse a variable whose name is close to that of a setting.

    Other names are allowed: commands, hosts and Kubernetes have variables with the same prefix.
    """
    for variable in map(str.upper, os.environ):
        name = variable.removeprefix(_PREFIX)
        if not variable.startswith(_PREFIX) or name in known:
            continue
        similar = get_close_matches(name, known, n=1, cutoff=0.85)
        if similar:
            raise SetupError(f"{variable} is no setting. Is it {_PREFIX}{similar[0]}?")
