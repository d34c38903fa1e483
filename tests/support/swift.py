"""A real S3 store on loopback. Unlike a mock, it checks signatures."""

import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import boto3
from botocore.config import Config

from tests.support.postgres import free_port
from tests.support.server import eventually, is_listening

PYTHON = Path(__file__).parents[2] / ".venv" / "swift" / "bin" / "python"
CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "test:tester",
    "AWS_SECRET_ACCESS_KEY": "testsecret",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class Swift:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        session = boto3.Session("test:tester", "testsecret", region_name="us-east-1")
        config = Config(
            s3={"addressing_style": "path"}, request_checksum_calculation="when_required"
        )
        self.client = session.client("s3", endpoint_url=self.endpoint, config=config)
        self._numbers = count()

    def new_bucket(self):
        """Create a bucket, and return the settings that point to it."""
        name = f"bucket{next(self._numbers)}"
        self.client.create_bucket(Bucket=name)
        return {
            "storage_url": f"s3://{name}/gate",
            "s3_endpoint": self.endpoint,
            "s3_addressing": "path",
        }

    def keys(self, settings):
        """The keys in the bucket, without the two that exportgate writes at start-up."""
        bucket = settings["storage_url"].split("/")[2]
        keys = set()
        for page in self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket):
            keys.update(one["Key"].removeprefix("gate/") for one in page.get("Contents", ()))
        return keys - {"probe", "store-id"}

    @contextmanager
    def failing(self, fault):
        """`fault` is "down" or "full". See swift_server.py."""
        (self.folder / "fault").write_text(fault)
        try:
            yield
        finally:
            (self.folder / "fault").write_text("")


@contextmanager
def running_swift():
    with (
        tempfile.TemporaryDirectory(prefix="exportgate-swift-") as name,
        Path(name, "log").open("w") as log,
    ):
        swift = Swift(Path(name))
        command = [PYTHON, "-P", Path(__file__).with_name("swift_server.py"), name, str(swift.port)]
        with subprocess.Popen(command, stderr=log) as process:
            try:
                eventually(lambda: process.poll() is not None or is_listening(swift.port))
                assert process.poll() is None, Path(name, "log").read_text()
                yield swift
            finally:
                process.kill()
