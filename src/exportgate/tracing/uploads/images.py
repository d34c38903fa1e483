"""Reading a PNG or JPEG picture: its rows are measured, and a preview is made."""

import base64
import io
import math
from typing import BinaryIO

from PIL import Image, ImageOps

from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.tracing.pictures.measuring import measure_picture
from exportgate.tracing.uploads.contents import Contents
from exportgate.tracing.uploads.limits import MAX_PICTURES

MEASURED_PIXELS = 16_000_000
"""A larger picture is reduced before it is measured."""
_MAX_PIXELS = 64_000_000
_PREVIEW_SIDE = 1_400

Image.MAX_IMAGE_PIXELS = None  # `read_image` checks this, after a JPEG has been reduced.


def read_image(file: BinaryIO, contents: Contents) -> None:
    if not has_room(contents):
        return
    image: Image.Image = Image.open(file, formats=["PNG", "JPEG"])
    width, height = image.size
    factor = math.ceil(math.sqrt(width * height / MEASURED_PIXELS))
    # A JPEG can be decoded at a smaller size, which takes less memory.
    image.draft("RGB", (max(1, width // factor), max(1, height // factor)))
    if image.width * image.height > _MAX_PIXELS:
        raise problems.UPLOAD_TOO_MANY_PIXELS(width=width, height=height, limit=_MAX_PIXELS)
    ImageOps.exif_transpose(image, in_place=True)
    image = _on_white(image)
    scale = math.sqrt(MEASURED_PIXELS / (image.width * image.height))
    if scale < 1:
        image.thumbnail((math.ceil(image.width * scale), math.ceil(image.height * scale)))
    add_picture(image, contents)


def has_room(contents: Contents) -> bool:
    """Whether another picture is to be measured. If not, a note says so."""
    is_late = bool(contents.pictures) and contents.is_late
    if len(contents.pictures) == MAX_PICTURES or is_late:
        contents.note(Message("trace.pictures_not_read"))
        return False
    return True


def add_picture(image: Image.Image, contents: Contents) -> None:
    measured = measure_picture(image)
    image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
    image.info.clear()  # The preview gets none of the upload's metadata.
    preview = io.BytesIO()
    image.save(preview, "JPEG", quality=75)
    contents.pictures.append(
        {
            "measured": measured.model_dump(mode="json"),
            "preview": base64.b64encode(preview.getvalue()).decode(),
        }
    )


def _on_white(image: Image.Image) -> Image.Image:
    """The picture in RGB, as a viewer shows it on a white page."""
    if image.mode.startswith("I"):  # Sixteen bits of grey, which `convert` would clip.
        image = image.point(lambda value: value / 257).convert("L")
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    if image.mode != "RGBA":
        image = image.convert("RGBA")
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=image)
    return page
