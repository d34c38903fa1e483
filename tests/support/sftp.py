"""OpenSSH's own server on loopback, with its own keys and settings.

It runs as the user who runs the tests. It lets in only that user, with a key that is made for this
run, and only for SFTP.
"""

import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil

from exportgate import SftpDestination
from tests.support.postgres import free_port
from tests.support.server import eventually

SSHD = shutil.which("sshd", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
KEY_TYPES = ("ed25519", "ecdsa", "rsa")


def make_key(path, key_type="ed25519", passphrase=""):
    """Write a private key to `path`, and return the line of its .pub file."""
    size = ["-b", "2048"] if key_type == "rsa" else []
    command = ["ssh-keygen", "-q", "-t", key_type, *size, "-a", "1", "-N", passphrase, "-f", path]
    subprocess.run(command, check=True)
    return Path(f"{path}.pub").read_text()


class Sshd:
    def __init__(self, home):
        self.home = home
        self.port = free_port()
        self.user = pwd.getpwuid(os.geteuid()).pw_name
        self.host_keys = {one: make_key(home / f"host_{one}", one) for one in KEY_TYPES}
        self.host_key = self.host_keys["ed25519"]
        self.private_key = home / "client"
        self.authorized_keys = home / "authorized_keys"
        self.authorized_keys.write_text(make_key(self.private_key))
        self._log = home / "log"
        self._numbers = count()
        self._process = None
        self.new_folder()

    def new_folder(self):
        """Make an empty folder, which `folder`, `names` and new destinations then mean."""
        self.folder = self.home / f"in{next(self._numbers)}"
        self.folder.mkdir()
        return self.folder

    def names(self):
        """All that is in the folder, also what is hidden."""
        return sorted(path.name for path in self.folder.iterdir())

    def arguments(self):
        """What declares this server. It is plain JSON, so another process can be given it."""
        return {
            "host": "127.0.0.1",
            "port": self.port,
            "user": self.user,
            "host_key": self.host_key,
            "private_key": str(self.private_key),
            "folder": str(self.folder),
        }

    def destination(self, name="partner", **changes):
        return SftpDestination(name, **(self.arguments() | changes))

    def log(self):
        """What the server has logged since it last started."""
        return self._log.read_text()

    def start(self, *settings, sftp_options="", max_file_bytes=None):
        """Start, always on the same port. `settings` are lines of sshd_config that win over ours.

        A write past `max_file_bytes` fails, in the same words as on a full disk.
        """
        lines = [
            *settings,
            f"ListenAddress 127.0.0.1:{self.port}",
            *(f"HostKey {self.home}/host_{one}" for one in KEY_TYPES),
            f"AuthorizedKeysFile {self.authorized_keys}",
            f"AllowUsers {self.user}",
            "ForceCommand internal-sftp " + sftp_options,
            "Subsystem sftp internal-sftp",
            "DisableForwarding yes",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
            "PermitRootLogin prohibit-password",
            "PermitUserRC no",
            "UsePAM no",
            "StrictModes no",
            "PidFile none",
            "LogLevel DEBUG",
        ]
        config = self.home / "sshd_config"
        config.write_text("\n".join([*lines, ""]))
        self._log.write_text("")
        command = [SSHD, "-D", "-f", config, "-E", self._log]
        if max_file_bytes:
            command = ["prlimit", f"--fsize={max_file_bytes}", *command]
        if os.geteuid() == 0:
            # Root's sshd needs this empty folder. Debian makes it only when its service starts.
            Path("/run/sshd").mkdir(0o755, exist_ok=True)
        # Python ignores SIGXFSZ. The server must too, or a write past the limit would end it.
        self._process = subprocess.Popen(command, cwd=self.home, restore_signals=False)
        eventually(lambda: self._process.poll() is not None or "Server listening" in self.log())
        assert self._process.poll() is None, self.log()

    def freeze(self):
        """Make the server hang: its connections stay open, and nothing answers. `kill` ends it."""
        frozen = []
        waiting = [psutil.Process(self._process.pid)]
        while waiting:
            process = waiting.pop()
            with suppress(psutil.NoSuchProcess):
                process.suspend()  # First, so that it starts no child that we miss.
                frozen.append(process)
                waiting += process.children()
        return frozen

    def kill(self):
        """End the server and its sessions at once, as a crash would."""
        if self._process is None:
            return
        if self._process.poll() is None:
            processes = self.freeze()
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            eventually(lambda: all(_has_ended(process) for process in processes))
        self._process.wait()
        self._process = None

    def restart(self, *settings, **options):
        self.kill()
        self.start(*settings, **options)

    def midway(self, chunks, action):
        """Give `chunks`. After the first has reached the folder, call `action`, such as `kill`."""
        before = set(self.names())

        def interrupted():
            remaining = iter(chunks)
            yield next(remaining)
            eventually(lambda: self._has_new_bytes(before))
            action()
            yield from remaining

        return interrupted()

    def interrupt_next_upload(self, destination, action):
        """Call `action` in the middle of the destination's next `put`, whoever calls that."""
        put = destination.put

        def put_once(file_name, chunks, **options):
            del destination.put
            put(file_name, self.midway(_first_byte_apart(chunks), action), **options)

        destination.put = put_once

    def _has_new_bytes(self, old_names):
        return any((self.folder / name).stat().st_size for name in set(self.names()) - old_names)


def _first_byte_apart(chunks):
    """So that even a file of one chunk has a middle."""
    remaining = iter(chunks)
    first = next(remaining)
    yield first[:1]
    yield first[1:]
    yield from remaining


def _has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def running_sshd():
    with tempfile.TemporaryDirectory(prefix="exportgate-sshd-") as name:
        server = Sshd(Path(name))
        try:
            server.start()
            yield server
        finally:
            server.kill()
