"""Reading the watermark in the row heights from a screenshot, a scan or a photo.

`measuring` needs no key, and runs in the process that reads uploads. `matching` needs the keys.
"""
