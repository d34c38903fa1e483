"""The platform's own settings. docs/iot.md explains each."""

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class PlatformSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="JUNHONG_", env_ignore_empty=True, frozen=True)

    database_url: SecretStr | None = None
    frontend_admin_base_url: str | None = None

    wecom_corp_id: str | None = None
    wecom_secret: SecretStr | None = None
    wecom_base_url: str = "https://qyapi.weixin.qq.com/cgi-bin"
    wecom_proxy: SecretStr | None = None
    wecom_refund_template: str | None = None
    wecom_recharge_template: str | None = None
