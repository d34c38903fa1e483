"""`manage.py exportgate …`: the `exportgate` command, for this project."""

import os
import sys

from django.core.management.base import BaseCommand

from exportgate.cli import main
from exportgate.django.application import project_gate
from exportgate.errors import ExportGateError


class Command(BaseCommand):
    help = "Runs a command of exportgate, such as doctor, migrate or audit verify."

    def run_from_argv(self, argv: list[str]) -> None:
        """The arguments are exportgate's, so Django does not parse them."""
        try:
            data_dir = project_gate().settings.data_dir
        except ExportGateError as error:
            sys.exit(f"Error: {error}")
        os.environ["EXPORTGATE_APP"] = "exportgate.django.project"
        os.environ["EXPORTGATE_DATA_DIR"] = str(data_dir.resolve())
        sys.argv = [argv[0], *argv[2:]]
        main()
