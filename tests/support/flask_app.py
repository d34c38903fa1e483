"""A Flask application whose login is an HttpOnly cookie, with the gate mounted in it.

Flask signs the cookie anew with every answer.
"""

import os
import secrets

from flask import Flask, request, session

from exportgate import ALL, UNSCOPED, Account, Console, ExportGate, Scene, Source, Text
from exportgate.hosts import Hosted, WhoAmI
from exportgate.web import mount_wsgi
from tests.support.host import PASSWORD

URL = os.environ["SAMPLE_HOST"]

app = Flask(__name__)
app.secret_key = "sample"


@app.get("/sign-in")
def sign_in():
    session["user"] = "admin"
    return "Signed in"


@app.get("/sign-out")
def sign_out():
    session.clear()
    return "Signed out"


@app.get("/me")
def me():
    if "user" not in session or "other" in request.cookies:
        return {}, 401
    return {"id": session["user"]}


@app.get("/page")
def page():
    if "user" in session:
        session["seen"] = secrets.token_hex()
    return f"""<!doctype html><html lang="en"><title>Host</title>
    <script type="module" src="{URL}/exports/console/export-button.js"></script>
    <export-button scene="items"></export-button>
    <script>document.querySelector("export-button").filters = {{}};</script>"""


db = Source(os.environ["SAMPLE_URL"])
(item,) = db.tables("item")
fields = [Text("id", "Id", item.c.id), Text("name", "Name", item.c.name)]
items = Scene(
    "items", label="物品", source=db, rows=item, key=item.c.id, scope=UNSCOPED, fields=fields
)
identity = Hosted(
    login=WhoAmI(f"{URL}/me", id="id", cookies=["session"]),
    find=lambda account_id, tenant: Account(account_id, "Sample admin", super_admin=True),
    rows=lambda account, scene: ALL,
    roles=lambda account: [],
    password=lambda caller, password: password == PASSWORD,
)
console = Console(login_url="/sign-in")
gate = ExportGate([items], identity, console=console, origins=[os.environ["SAMPLE_ORIGIN"]])
app.wsgi_app = mount_wsgi(app.wsgi_app, "/exports", gate)
