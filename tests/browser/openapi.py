"""Writes the OpenAPI document, from which `npm run check` generates the scripts' types.

Usage: python -m tests.browser.openapi FILE
"""

import json
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from exportgate import ExportGate, Settings
from exportgate.web import list_router
from exportgate.web.app import create_app
from tests.support.host import Host


def openapi_document():
    # A host chooses the paths of its lists. This one is here for the type of its answer.
    lists = list_router({"/list": "any"})
    with TemporaryDirectory() as folder:
        gate = ExportGate([], Host(), settings=Settings(data_dir=folder), routers=[lists])
        with closing(gate.open()) as service:
            return create_app(service).openapi()


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(openapi_document()))
