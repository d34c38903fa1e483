from import_export.formats.base_formats import CSV, XLSX

from exportgate import Policy
from tests.django.project.settings import *  # noqa: F403

DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1"]
INSTALLED_APPS = [*INSTALLED_APPS, "import_export", "benchmarks.django_project"]  # noqa: F405
IMPORT_EXPORT_FORMATS = [CSV, XLSX]
# The time that an approver takes is not measured.
EXPORTGATE = {"policy": Policy(approval_rows=None, daily_rows=None)}
