"""OpenStack Swift with its S3 API, in one process on loopback: `swift_server.py FOLDER PORT`.

It runs in a virtual environment of its own. While the file FOLDER/fault holds `down`, every request
gets a 503. While it holds `full`, the disk refuses new objects.
"""

import eventlet

eventlet.monkey_patch()

import logging
import socket
import sys
from pathlib import Path

import eventlet.wsgi
from swift.common import utils
from swift.common.utils import logs

utils.HASH_PATH_SUFFIX = b"test"
logs.ThreadSafeSysLogHandler = lambda **_: logging.StreamHandler()

from swift.account.server import AccountController
from swift.common.http_protocol import SwiftHttpProtocol
from swift.common.ring import RingBuilder
from swift.common.swob import Response
from swift.common.wsgi import loadapp
from swift.container.server import ContainerController
from swift.obj.server import ObjectController

ROOT = Path(sys.argv[1]).resolve()
PORT = int(sys.argv[2])
FILTERS = ("catch_errors", "listing_formats", "s3api", "tempauth", "bulk", "slo")


def serve(listener, app):
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    eventlet.wsgi.server(
        listener,
        app,
        log_output=False,
        protocol=SwiftHttpProtocol,
        capitalize_response_headers=False,
    )


def failing(app, *, fault, status, method=None):
    """Wrap `app`, so that it answers with `status` while FOLDER/fault holds `fault`."""

    def answer(request, respond):
        is_active = (ROOT / "fault").read_text() == fault
        if is_active and method in (None, request["REQUEST_METHOD"]):
            return Response(status=status)(request, respond)
        return app(request, respond)

    return answer


def start_storage_server(name, app):
    """Serve `app` on a free port, and write the ring file in which the proxy finds that port."""
    listener = eventlet.listen(("127.0.0.1", 0))
    address = {"ip": "127.0.0.1", "port": listener.getsockname()[1], "device": "d1"}
    ring = RingBuilder(4, 1, 0)
    ring.add_dev({"id": 0, "region": 1, "zone": 1, "weight": 1, **address})
    ring.rebalance()
    ring.get_ring().save(f"{ROOT}/{name}.ring.gz")
    eventlet.spawn(serve, listener, app)


def load_proxy():
    sections = {
        "DEFAULT": [f"swift_dir = {ROOT}", "log_level = ERROR"],
        "pipeline:main": [f"pipeline = {' '.join(FILTERS)} proxy-server"],
        "app:proxy-server": [
            "use = egg:swift#proxy",
            "account_autocreate = true",
            "error_suppression_interval = 0",
        ],
    }
    for name in FILTERS:
        sections[f"filter:{name}"] = [f"use = egg:swift#{name}"]
    sections["filter:tempauth"].append("user_test_tester = testsecret .admin")
    with (ROOT / "proxy.conf").open("w") as file:
        for name, lines in sections.items():
            file.write("\n".join([f"[{name}]", *lines, ""]))
    return loadapp(f"{ROOT}/proxy.conf")


def main():
    (ROOT / "node" / "d1").mkdir(parents=True, exist_ok=True)
    (ROOT / "fault").write_text("")
    node = {
        "devices": f"{ROOT}/node",
        "swift_dir": str(ROOT),
        "mount_check": "false",
        "disable_fallocate": "true",
        "log_level": "ERROR",
    }
    start_storage_server("account", AccountController(node))
    start_storage_server("container", ContainerController(node))
    objects = failing(ObjectController(node), fault="full", status=507, method="PUT")
    start_storage_server("object", objects)
    listener = eventlet.listen(("127.0.0.1", PORT))
    serve(listener, failing(load_proxy(), fault="down", status=503))


if __name__ == "__main__":
    main()
