"""A complete IoT-card platform on exportgate.

It has nine scenes with their lists, attachments, and a demo. See docs/iot.md.
"""
