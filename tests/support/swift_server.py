"""OpenStack Swift with its S3 API, in one process on loopback: `swift_server.py FOLDER PORT`.

It runs in an environment of its own. While FOLDER/fault holds `down`, every request gets 503; while it holds `full`,
the disk refuses new objects.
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

ROOT, PORT = Path(sys.argv[1]).resolve(), int(sys.argv[2])
FILTERS = ("catch_errors", "listing_formats", "s3api", "tempauth", "bulk", "slo")


def serve(listener, app):
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    options = {
        "log_output": False,
        "protocol": SwiftHttpProtocol,
        "capitalize_response_headers": False,
    }
    eventlet.wsgi.server(listener, app, **options)


def failing(app, fault, status, method=None):
    def answer(request, respond):
        struck = (ROOT / "fault").read_text() == fault and method in (
            None,
            request["REQUEST_METHOD"],
        )
        return (Response(status=status) if struck else app)(request, respond)

    return answer


(ROOT / "node" / "d1").mkdir(parents=True, exist_ok=True)
(ROOT / "fault").write_text("")
node = {
    "devices": f"{ROOT}/node",
    "swift_dir": str(ROOT),
    "mount_check": "false",
    "disable_fallocate": "true",
}
node["log_level"] = "ERROR"
for name, app in {
    "account": AccountController(node),
    "container": ContainerController(node),
    "object": failing(ObjectController(node), "full", 507, "PUT"),
}.items():
    listener, ring = eventlet.listen(("127.0.0.1", 0)), RingBuilder(4, 1, 0)
    place = {"ip": "127.0.0.1", "port": listener.getsockname()[1], "device": "d1"}
    ring.add_dev({"id": 0, "region": 1, "zone": 1, "weight": 1, **place})
    ring.rebalance()
    ring.get_ring().save(f"{ROOT}/{name}.ring.gz")
    eventlet.spawn(serve, listener, app)

sections = {
    "DEFAULT": f"swift_dir = {ROOT}\nlog_level = ERROR",
    "pipeline:main": f"pipeline = {' '.join(FILTERS)} proxy-server",
    "app:proxy-server": "use = egg:swift#proxy\naccount_autocreate = true\nerror_suppression_interval = 0",
    **{f"filter:{name}": f"use = egg:swift#{name}" for name in FILTERS},
}
sections["filter:tempauth"] += "\nuser_test_tester = testsecret .admin"
(ROOT / "proxy.conf").write_text(
    "".join(f"[{name}]\n{lines}\n" for name, lines in sections.items())
)
serve(eventlet.listen(("127.0.0.1", PORT)), failing(loadapp(f"{ROOT}/proxy.conf"), "down", 503))
