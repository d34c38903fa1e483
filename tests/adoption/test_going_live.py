"""`doctor` follows docs/going-live.md, and each fix on that page ends its warning."""

import re
import subprocess
from pathlib import Path

import pytest

from exportgate import FolderDestination, Permission
from exportgate.cli import doctor
from exportgate.hosts import AccountsFile
from tests.support.django_site import MANAGE, environment_for, fill
from tests.support.host import Host
from tests.support.site import build_gate

PAGE = (Path(__file__).parents[2] / "docs/going-live.md").read_text()


@pytest.fixture
def report(people, place, command, monkeypatch):
    """Runs `doctor`, which must find no fault, and gives its lines."""

    def run(**options):
        monkeypatch.setattr(doctor, "load_gate", lambda _: build_gate([people()], place, **options))
        result = command("doctor")
        assert result.exit_code == 0, result.stdout
        return result.stdout.splitlines()

    return run


@pytest.fixture
def verdict(report):
    def run(item, **options):
        return "\n".join(line for line in report(**options) if item_of(line) == item)

    return run


def item_of(line):
    return line[len("WARN  ") :].partition(":")[0]


@pytest.mark.backends("sqlite")
def test_the_page_has_the_commands_items_in_its_order(report, swift, tmp_path):
    # Two of the items appear only with a destination and a bucket.
    lines = report(destinations=[FolderDestination("name", tmp_path)], **swift.new_bucket())
    checked = list(dict.fromkeys(map(item_of, lines)))
    assert [item.lower() for item in re.findall(r"^### (.*)", PAGE, re.M)] == checked


@pytest.mark.backends("sqlite")
def test_an_accounts_file_is_only_for_trials(verdict, tmp_path):
    (tmp_path / "accounts.toml").write_text('[admin]\npassword = "sample-password"\n')
    assert "only for trials" in verdict("accounts", host=AccountsFile(tmp_path / "accounts.toml"))
    assert verdict("accounts") == "ok    accounts"


@pytest.mark.backends("sqlite")
def test_a_super_admin_does_not_count_as_an_officer(verdict):
    host = Host()
    assert verdict("officers", host=host) == "ok    officers"
    host.add("security", permissions=[Permission.READ_AUDIT])
    assert "no account has exportgate:inquire, exportgate:respond." in verdict(
        "officers", host=host
    )
    host.holders = lambda permission, tenant: None
    assert "cannot be listed" in verdict("officers", host=host)


@pytest.mark.backends("sqlite")
def test_watermarks_that_are_off_give_the_pages_sample_line(verdict):
    assert verdict("watermarks") == "ok    watermarks"
    assert f"\n{verdict('watermarks', marks=False)}\n" in PAGE


@pytest.mark.backends("sqlite")
def test_moving_the_master_secret_out_of_the_data_folder(site, place, verdict):
    key_file = place["data_dir"] / "master.key"
    assert "Move the secret" in verdict("master secret")
    secret = key_file.read_text().splitlines()[0]
    assert "no longer read" in verdict("master secret", master_secret=secret)
    key_file.unlink()
    assert verdict("master secret", master_secret=secret) == "ok    master secret"


@pytest.mark.backends("sqlite")
def test_an_audit_log_that_is_shipped_nowhere(verdict):
    assert "Set EXPORTGATE_AUDIT_SINK_URL" in verdict("audit log")
    assert verdict("audit log", audit_sink_url="syslog://127.0.0.1:514") == "ok    audit log"


@pytest.mark.backends("postgresql")
def test_a_role_that_owns_the_audit_log(site, postgres, place, command, verdict):
    assert "--grant-to" in verdict("audit log")
    role = f"service_{place['state_url'].rpartition('_')[2]}"
    postgres.execute(f"CREATE ROLE {role} LOGIN")
    assert command("migrate", "--grant-to", role).exit_code == 0
    place["state_url"] = place["state_url"].replace("postgres@", f"{role}@")
    assert "--grant-to" not in verdict("audit log")


@pytest.mark.slow
def test_under_django_the_server_starts_the_worker(tmp_path):
    environment = environment_for(tmp_path, f"sqlite:///{tmp_path}/shop.db")
    fill(environment)
    done = subprocess.run(
        [*MANAGE, "exportgate", "doctor"],
        env=environment | {"EXPORTGATE_WORKERS": "0"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Your Django server starts a worker thread" in done.stdout.splitlines()[-1]
