"""The places that a file can be delivered to. The application declares them, never a user."""

from exportgate.destinations.base import Destination
from exportgate.destinations.bucket import BucketDestination
from exportgate.destinations.folder import FolderDestination
from exportgate.destinations.sftp import SftpDestination

__all__ = ["BucketDestination", "Destination", "FolderDestination", "SftpDestination"]
