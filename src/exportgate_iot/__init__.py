"""A complete IoT-card platform on exportgate: nine scenes, their lists, attachments, and a demo. See docs/iot.md."""
