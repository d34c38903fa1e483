"""The roles that the compose file's database starts with."""

import os
import subprocess
from pathlib import Path

import pytest
import sqlalchemy as sa

ROLES = Path(__file__).parents[2] / "deploy" / "roles.sql"


@pytest.fixture
def with_roles(postgres):
    passwords = {"STATE_OWNER_PASSWORD": "sample-owner", "STATE_PASSWORD": "sample-service"}
    command = [postgres.programs / "psql", "-v", "ON_ERROR_STOP=1", "-f", ROLES, postgres.url()]
    subprocess.run(command, env=os.environ | passwords, check=True)
    yield
    postgres.execute("DROP DATABASE exportgate WITH (FORCE)")
    postgres.execute("DROP ROLE exportgate, exportgate_owner")


@pytest.mark.backends("sqlite")
@pytest.mark.usefixtures("with_roles")
def test_the_services_role_can_export_and_cannot_change_the_log(
    postgres, place, command, deploy, people
):
    place["state_url"] = postgres.url("exportgate", user="exportgate_owner")
    assert command("migrate", "--grant-to", "exportgate").exit_code == 0
    place["state_url"] = postgres.url("exportgate", user="exportgate")
    site = deploy(people())
    assert len(site.admin.column("people")) == 5
    with pytest.raises(sa.exc.ProgrammingError, match="permission denied"):
        site.sql("DELETE FROM tb_export_audit_event")
