"""The commands of docs/curl.md, against the real demo."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.files import read_csv
from tests.support.server import serving

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs/curl.md").read_text()


def test_the_session_gives_the_answers_that_the_page_shows(tmp_path):
    for program in ("curl", "jq", "sha256sum"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    start, *commands = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    shown = "".join(re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL))
    options = re.fullmatch(r'make demo ARGS="(.*)"\n', start)[1]

    with serving("demo", "--data-dir", tmp_path / "demo", *shlex.split(options)) as server:
        script = "".join(commands).replace("http://127.0.0.1:8000", server.url)
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", f"export no_proxy=127.0.0.1\n{script}"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=240,
            check=False,
        )

    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    # The page writes … for each id and hash.
    assert re.sub(r"[0-9a-f]{12,}", "…", done.stdout) == shown
    assert len(read_csv((tmp_path / "cards.csv").read_bytes())) == 1 + 8000
