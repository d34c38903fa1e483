"""A local fake of WeCom's approval API, as its documentation describes it."""

import json
import threading
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, quote, urlsplit

CORP_ID, SECRET = "sample-corp", "sample-corp-secret"
RANGE_LIMIT = 20 << 20


@dataclass(frozen=True)
class File:
    """Takes the place of a media id in an approval's detail.

    Each mention gets a new id in each answer.
    """

    name: str
    content: bytes | None


class FakeWeCom:
    def __init__(self):
        self.approvals = {}
        self.forbidden = set()
        """The approvals' numbers and the templates that the application may not read."""
        self.longest_period = 31 * 86400
        self.calls = []
        self.tokens = set()
        self.media = {}
        self.faults = defaultdict(list)
        """What to do to the next calls, by path.

        Each is an errcode, "http", "cut", a function to call first, or None.
        """
        self._numbers = count()

    def gettoken(self, query, body, headers):
        if (query["corpid"], query["corpsecret"]) != (CORP_ID, SECRET):
            return {"errcode": 40001}
        self.tokens.add(token := f"sample-access-token-{next(self._numbers)}")
        return {"access_token": token, "expires_in": 7200}

    def getapprovalinfo(self, query, body, headers):
        since, until = int(body["starttime"]), int(body["endtime"])
        if until - since > 31 * 86400 or body["size"] > 100:
            return {"errcode": 301025}
        templates = [wanted["value"] for wanted in body["filters"]]
        if self.forbidden.intersection(templates):
            return {"errcode": 301055}
        if until - since > self.longest_period:
            return {"errcode": 301112}
        found = [
            no
            for no, it in self.approvals.items()
            if since <= it["apply_time"] <= until and it["template_id"] in templates
        ]
        # Pages are short, and the first is empty.
        page = int(body["new_cursor"] or 0)
        more = {"new_next_cursor": str(page + 1)} if page < len(found) else {}
        return {"sp_no_list": found[page - 1 : page] if page else [], **more}

    def getapprovaldetail(self, query, body, headers):
        if body["sp_no"] in self.forbidden:
            return {"errcode": 301055}
        return (
            {"info": self.approvals[body["sp_no"]]}
            if body["sp_no"] in self.approvals
            else {"errcode": 301026}
        )

    def get(self, query, body, headers):
        file = self.media.get(query["media_id"])
        if file is None or file.content is None:
            return {"errcode": 40007}
        named = {
            "Content-Disposition": (
                f"attachment; filename=\"fallback\"; filename*=utf-8''{quote(file.name)}"
            ),
        }
        first, last = map(
            int,
            headers.get("Range", f"bytes=0-{len(file.content)}").removeprefix("bytes=").split("-"),
        )
        if len(part := file.content[first : last + 1]) > RANGE_LIMIT:
            return {"errcode": 830002}
        if "Range" not in headers:
            return 200, named, part
        return (
            206,
            named | {"Content-Range": f"bytes {first}-{first + len(part) - 1}/{len(file.content)}"},
            part,
        )

    def answer(self, url, body, headers):
        name, query = url.path.rpartition("/")[2], dict(parse_qsl(url.query))
        self.calls.append(name)
        fault = self.faults[name].pop(0) if self.faults[name] else None
        if callable(fault):
            fault()
        if fault == "http":
            return 502, {}, b"Bad Gateway"
        if isinstance(fault, int):
            answer = {"errcode": fault}
        elif name != "gettoken" and query.get("access_token") not in self.tokens:
            answer = {"errcode": 42001}
        else:
            answer = getattr(self, name)(query, body, headers)
        if isinstance(answer, dict):
            members = {"errcode": 0, "errmsg": url.query, **answer}
            answer = (200, {}, json.dumps(members, default=self._media_id).encode())
        status, extra, content = answer
        return (
            status,
            {"Content-Length": len(content)} | extra,
            content[:-1] if fault == "cut" else content,
        )

    def _media_id(self, file):
        self.media[media_id := f"sample-media-id-{next(self._numbers)}"] = file
        return media_id


@contextmanager
def running_wecom():
    fake = FakeWeCom()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, content = fake.answer(
                urlsplit(self.path), body and json.loads(body), self.headers
            )
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        fake.url = f"http://127.0.0.1:{server.server_port}/cgi-bin"
        yield fake
        server.shutdown()
