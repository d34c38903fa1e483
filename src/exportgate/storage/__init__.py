"""The private store of files: a folder, or an S3 bucket."""

from exportgate.errors import needing_extra
from exportgate.settings import Settings
from exportgate.storage.base import CHUNK_BYTES, Storage, as_attachment, is_key
from exportgate.storage.folder import Folder

__all__ = ["CHUNK_BYTES", "Storage", "as_attachment", "is_key", "open_storage"]


def open_storage(settings: Settings) -> Storage:
    if settings.storage_url is None:
        return Folder(settings.data_dir / "files")
    with needing_extra("s3", "S3 storage"):
        from exportgate.storage.bucket import Bucket
    return Bucket(settings.storage_url, settings)
