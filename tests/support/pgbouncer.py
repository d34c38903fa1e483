"""A throwaway PgBouncer in transaction mode, on loopback."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.cluster import Process
from tests.support.postgres import free_port

# Debian keeps it in a folder that is not on every user's PATH.
PROGRAM = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
POOL_SIZE = 3

_CONFIGURATION = """\
[databases]
* = host=127.0.0.1 port={server_port} user=postgres

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {pool_size}
server_round_robin = 1
"""


@contextmanager
def running_pgbouncer(postgres):
    """Yield a function that turns the URL of a database into its URL behind the pooler."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="exportgate-pgbouncer-") as name:
        file = Path(name, "pgbouncer.ini")
        log = Path(name, "log")
        text = _CONFIGURATION.format(server_port=postgres.port, port=port, pool_size=POOL_SIZE)
        file.write_text(text)
        command = [PROGRAM, file]
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(name, "nobody")
            command += ["--user", "nobody"]
        pooler = Process(command, log, port=port)
        try:
            assert pooler.process.poll() is None, log.read_text()
            yield lambda url: url.replace(f":{postgres.port}/", f":{port}/")
        finally:
            pooler.kill()
