"""Giving an account a long history, without making that many exports."""

from datetime import timedelta

from exportgate.tasks.tables import file_table, task_table


def add_old_tasks(site, like_task_id, count):
    """Copies of a finished task, expired and downloaded, one for each hour before yesterday."""
    with site.state.begin() as connection:
        model = connection.execute(task_table.select().filter_by(id=like_task_id)).mappings().one()
        tasks = []
        for number in range(count):
            at = model["created_at"] - timedelta(hours=25 + number)
            times = {"created_at": at, "finished_at": at, "expires_at": at}
            changes = {"id": f"{number:032x}", "status": "expired", "file_key": None, **times}
            tasks.append({**model, **changes})
        connection.execute(task_table.insert(), tasks)
        file = {"size": 1, "sha256": "", "content_sha256": "", "vanished_rows": 0}
        files = [{"task_id": task["id"], "downloaded": True, **file} for task in tasks]
        connection.execute(file_table.insert(), files)
        connection.exec_driver_sql("ANALYZE")
