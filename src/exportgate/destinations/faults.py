"""Why a destination cannot be used, in plain words.

A server's own words are never passed on, since they may repeat a secret.
"""

from exportgate.i18n import Message

UNREACHABLE = Message("destination.unreachable")
TIMED_OUT = Message("destination.timed_out")
CONNECTION_LOST = Message("destination.connection_lost")
HOST_KEY_DIFFERS = Message("destination.host_key_differs")
CERTIFICATE_UNTRUSTED = Message("destination.certificate_untrusted")
NO_SHARED_ALGORITHM = Message("destination.no_shared_algorithm")
LOGIN_REFUSED = Message("destination.login_refused")
NO_SFTP = Message("destination.no_sftp")
NO_PERMISSION = Message("destination.no_permission")
NO_SUCH_FOLDER = Message("destination.no_such_folder")
NO_SUCH_BUCKET = Message("destination.no_such_bucket")
WRONG_REGION = Message("destination.wrong_region")
DISK_FULL = Message("destination.disk_full")
NAME_TAKEN = Message("destination.name_taken")
WRONG_SIZE = Message("destination.wrong_size")
DRAFT_REMOVED = Message("destination.draft_removed")
FAILED = Message("destination.failed")


class FaultError(Exception):
    """Raised inside this package. `Destination` turns it into `destination_unavailable`.

    It is a class of its own, so that an error of the caller's is never blamed on the destination.
    """

    def __init__(self, cause: Message) -> None:
        super().__init__(cause.code)
        self.cause = cause
