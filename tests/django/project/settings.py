"""The example project, with an app of awkward models, in the folder and database of one test."""

import os
from pathlib import Path

import sqlalchemy as sa
from shop.settings import *  # noqa: F403

from exportgate import Policy

BASE_DIR = Path(os.environ["SAMPLE_FOLDER"])
INSTALLED_APPS = [*INSTALLED_APPS, "tests.django.project"]  # noqa: F405
MIDDLEWARE = [*MIDDLEWARE, "tests.django.project.regions.remember_region"]  # noqa: F405
if "SAMPLE_LOGIN_REQUIRED" in os.environ:
    MIDDLEWARE += ["django.contrib.auth.middleware.LoginRequiredMiddleware"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
EMAIL_FILE_PATH = BASE_DIR / "mail"
EXPORTGATE = {"policy": Policy(full_rows=1500, daily_rows=None)}

url = sa.make_url(os.environ["SAMPLE_URL"])
if url.get_backend_name() == "mysql":
    import pymysql

    pymysql.install_as_MySQLdb()
    TIME_ZONE = "UTC"  # The test server has no tables of time zones.
engine = url.get_backend_name().replace("sqlite", "sqlite3")
DATABASES = {
    "default": {
        "ENGINE": f"django.db.backends.{engine}",
        "NAME": url.database,
        "USER": url.username or "",
        "PASSWORD": url.password or "",
        "HOST": url.host or "",
        "PORT": url.port or "",
    }
}
