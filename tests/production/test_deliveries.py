"""A schedule's file arrives once on a real SFTP server and in a real bucket, whatever dies."""

import hashlib
import json
import os
import signal
import subprocess
import sys

import pytest

from tests.production.test_destinations import BucketPlace, SftpPlace
from tests.support.schedules import act, active, add_ann, run_until, sales_scene, tick
from tests.support.server import environment_of
from tests.support.site import ok

pytestmark = [pytest.mark.slow, pytest.mark.backends("postgresql")]


@pytest.fixture(params=["sftp", "bucket"])
def receiver(request):
    if request.param == "sftp":
        return SftpPlace(request.getfixturevalue("sshd"))
    return BucketPlace(request.getfixturevalue("swift"))


@pytest.fixture
def site(db, deploy, receiver):
    return add_ann(deploy(sales_scene(db), destinations=[receiver.destination()]))


def completed_run(site):
    task = ok(act(site.ann, active(site, {}, destination="partner"), "run"), 202)
    return site.ann.finish(task)


def assert_arrives_once(site, receiver, task):
    assert receiver.files() == {}
    assert site.ann.task(task)["delivery"]["status"] == "waiting"
    run_until(site, "2026-03-01T04:10Z", minutes=1)
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in receiver.files().items()}
    assert hashes == {task["file_name"]: task["sha256"]}
    assert receiver.drafts() == []
    assert site.ann.task(task)["delivery"]["attempts"] == 2
    assert len(site.events("export.delivered")) == 1


@pytest.fixture
def deliver_and_die(db, place, site, receiver):
    def deliver(moment):
        task = completed_run(site)
        given = {"url": db.url, "kind": receiver.kind.__name__, "arguments": receiver.arguments}
        argument = json.dumps(given | {"moment": moment})
        command = [sys.executable, "-m", "tests.support.dying_courier", argument]
        ended = subprocess.run(command, env=os.environ | environment_of(place), check=False)
        assert ended.returncode == -signal.SIGKILL
        assert len(site.events("export.delivery_started")) == 1
        return task

    return deliver


@pytest.mark.parametrize("moment", ["midway", "before publishing"])
def test_a_file_arrives_once_when_our_process_is_killed(site, receiver, deliver_and_die, moment):
    task = deliver_and_die(moment)
    tick(site)  # The dead process still has its lease.
    assert_arrives_once(site, receiver, task)


def test_a_file_that_was_taken_after_our_process_died_is_not_sent_again(
    site, receiver, deliver_and_die
):
    task = deliver_and_die("after publishing")
    receiver.take(task["file_name"])
    run_until(site, "2026-03-01T04:10Z", minutes=1)
    assert (receiver.files(), receiver.drafts()) == ({}, [])
    assert site.ann.task(task)["delivery"]["status"] == "unconfirmed"
    assert site.events("export.delivered") == []


@pytest.mark.parametrize("receiver", ["sftp"], indirect=True)
def test_a_file_arrives_once_when_the_server_dies_midway(site, receiver, sshd):
    task = completed_run(site)
    (destination,) = site.gate.destinations
    sshd.interrupt_next_upload(destination, sshd.kill)
    tick(site)
    assert receiver.drafts()
    sshd.start()
    assert_arrives_once(site, receiver, task)


@pytest.mark.parametrize("receiver", ["bucket"], indirect=True)
def test_a_file_arrives_once_when_the_store_fails_at_the_upload(site, receiver, swift):
    task = completed_run(site)
    with swift.failing("full"):
        tick(site)
    assert_arrives_once(site, receiver, task)
