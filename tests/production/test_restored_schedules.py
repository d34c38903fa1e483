"""After a restore, no period is lost in silence, and none is delivered twice."""

from datetime import timedelta

import pytest

from exportgate import FolderDestination, system_clock
from tests.support.mail import running_smtp
from tests.support.schedules import act, active, add_ann, run_until, sales_scene
from tests.support.site import ok


@pytest.mark.lengthy
def test_only_the_periods_that_were_not_delivered_run_again(db, deploy, command, back_up, tmp_path):
    def start(now):
        site = deploy(scene, destinations=[FolderDestination("partner", folder)], **mail.settings)
        site.clock.now = now
        return add_ann(site)

    def after(hours):
        return (began + timedelta(hours=hours, minutes=30)).isoformat()

    scene, folder = sales_scene(db), tmp_path / "outgoing"
    folder.mkdir()
    began = system_clock().replace(minute=0, second=1) - timedelta(hours=4)
    with running_smtp() as mail:
        site = start(began)
        hourly = active(site, {}, cron="0 * * * *", destination="partner")
        cancelled = active(site, {}, cron="0 * * * *", destination="partner")
        folder.rename(tmp_path / "away")
        unfinished = ok(act(site.ann, hourly, "run"), 202)
        restore = back_up()
        ok(act(site.ann, cancelled, "cancel"))
        active(site, {}, name="Later", cron="0 0 1 * *")
        site.work()
        site.clock.advance(minutes=1)
        site.sql("UPDATE tb_export_delivery SET due_at = NULL")  # It stays undelivered.
        (tmp_path / "away").rename(folder)
        run_until(site, after(1), minutes=10)
        (first,) = folder.iterdir()
        first.unlink()
        folder.rmdir()
        run_until(site, after(2), minutes=10)
        site.do_chores()
        site.close()
        site.close = lambda: None

        restore()
        said = command("restored", "--reason", "a rehearsal", "--delete-unknown-files").stdout
        assert "must be requested or approved again: Later (ann)" in said
        folder.mkdir()
        site = start(site.clock.now)
        run_until(site, after(2.25), minutes=1)
    second = f"sales_{began + timedelta(hours=2):%Y%m%d_%H%M}"
    assert [path.name.partition("-")[0] for path in folder.iterdir()] == [second]
    (told,) = [text for text in mail.to("ann@example.com") if "stopped trying" in text]
    assert unfinished["file_name"] in told
