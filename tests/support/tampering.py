"""What someone who can write to the state database can do to the audit log."""

LOG = "tb_export_audit_event"
COPIES = "tb_export_audit_checkpoint"


def drop_triggers(site):
    for table in (LOG, COPIES):
        if site.state.name == "postgresql":
            site.sql(f"DROP TRIGGER IF EXISTS insert_only ON {table}")
            continue
        for action in ("update", "delete", "insert"):
            site.sql(f"DROP TRIGGER IF EXISTS {table}_{action}")


def change_event(site, seq, assignments):
    drop_triggers(site)
    site.sql(f"UPDATE {LOG} SET {assignments} WHERE seq = {seq}")


def delete_event(site, seq):
    drop_triggers(site)
    site.sql(f"DELETE FROM {LOG} WHERE seq = {seq}")


def blame_on_bob(site, seq):
    """Make one of ann's events say that bob did it."""
    body = """replace(replace(body, '"ann"', '"bob"'), 'Sample ann', 'Sample bob')"""
    change_event(site, seq, f"body = {body}, account_id = 'bob'")
