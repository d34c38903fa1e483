"""Receivers of messages, in threads: an SMTP server, and an HTTP gateway for Apprise."""

import email
import json
import threading
from contextlib import contextmanager
from email.policy import default
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.postgres import free_port


class Received:
    """The messages that arrived. Set `down` to make the receiver refuse new ones."""

    def __init__(self):
        self.messages = []
        self.down = False

    def to(self, address):
        return [text for recipient, text in self.messages if recipient == address]


@contextmanager
def running_smtp():
    received = Received()

    class Handler:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            if received.down:
                return "451 Try again later"
            mail = email.message_from_bytes(envelope.content, policy=default)
            text = f"{mail['Subject']}\n{mail.get_content()}"
            received.messages += [(recipient, text) for recipient in envelope.rcpt_tos]
            return "250 OK"

    server = Controller(
        Handler(), hostname="127.0.0.1", port=free_port(), server_hostname="localhost"
    )
    server.start()
    received.settings = {
        "smtp_url": f"smtp://127.0.0.1:{server.port}",
        "mail_from": "exports@example.com",
    }
    try:
        yield received
    finally:
        server.stop()


@contextmanager
def running_gateway():
    """Takes JSON at any path, and keeps it by that path."""
    received = Received()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if not received.down:
                received.messages.append((self.path, json.loads(body)))
            self.send_response(503 if received.down else 200)
            self.send_header("Content-Length", 0)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        received.address = f"127.0.0.1:{server.server_port}"
        yield received
        server.shutdown()
