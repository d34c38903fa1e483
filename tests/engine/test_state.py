"""The state database and its migrations."""

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from exportgate import SetupError
from exportgate.keys import Keys
from exportgate.state import metadata
from tests.support.site import build_gate


def test_the_migrations_build_the_schema_that_the_code_uses_and_grant_nothing(deploy, people):
    site = deploy(people())
    with site.state.connect() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": "tb_export_version"}
        )
        assert compare_metadata(context, metadata) == []
    assert site.sql("SELECT * FROM tb_role_export_field_permission") == []


def test_a_shared_database_is_migrated_only_when_asked(new_database, people, tmp_path):
    gate = build_gate(
        [people()], {"data_dir": tmp_path / "data", "state_url": new_database("empty")}
    )
    with pytest.raises(SetupError, match="exportgate migrate"):
        gate.open()


@pytest.mark.backends("postgresql")
def test_a_migration_that_the_database_refuses_says_why(new_database, place, command):
    place["state_url"] = new_database("empty") + "?options=-cdefault_transaction_read_only%3Don"
    with pytest.raises(
        SetupError, match="cannot be migrated: cannot execute CREATE TABLE in a read-only"
    ):
        command("migrate")


def test_a_database_from_a_later_release_is_refused(site, deploy, people):
    site.sql("UPDATE tb_export_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer than this exportgate"):
        deploy(people())


def test_the_derivation_of_keys_never_changes():
    """The vector was made with `openssl kdf … HKDF` and `openssl mac … HMAC`."""
    signature = Keys("sample-master-secret-of-32-chars").sign("snapshot", "sample")
    assert (
        signature == "1.b1179a90.7f33b4710f7fb1b934fbcdd488d67273a003da26851d8d49d09bf273f5e8c7b4"
    )


def test_a_message_of_any_length_is_decrypted_for_its_own_purpose_only():
    keys = Keys("sample-master-secret-of-32-chars")
    for message in ("x" * length for length in range(50)):
        token = keys.encrypt("one", message)
        assert (keys.decrypt("one", token), keys.decrypt("other", token)) == (message, None)
