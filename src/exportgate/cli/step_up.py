"""Step-up on the command line: asking for the password or a one-time code."""

import sys
from typing import Any

import typer

from exportgate.cli.client import Client, CommandError, RefusedError, printable

_TRIES = 3


def post_with_step_up(
    client: Client, path: str, body: dict[str, Any] | None, method: str | None
) -> Any:
    """Send a request. If the service asks for step-up, pass it and send the request again."""
    try:
        return client.call("POST", path, json=body)
    except RefusedError as refusal:
        if refusal.code != "step_up_required":
            raise
        challenge = refusal.problem
    should_ask_reason = challenge["needs_approval"] and sys.stdin.isatty()
    if should_ask_reason and body is not None and body["reason"] is None:
        # The reason is part of what the step-up confirms, so it is asked for first.
        reason = typer.prompt(
            "This export needs approval. Your reason", default="", show_default=False, err=True
        )
        return post_with_step_up(client, path, body | {"reason": reason}, method)
    reasons = [guard["detail"] for guard in challenge["guards"] if guard["guard"] != "encryption"]
    typer.echo(printable(f"Confirming that it is you. {' '.join(reasons)}"), err=True)
    methods = challenge["methods"]
    if method is None:
        method = methods[0]
    elif method not in methods:
        raise CommandError(
            f"Your account cannot confirm by {method}. It can by: {', '.join(methods)}."
        )
    proof = _get_proof(client, f"/export-step-ups/{challenge['challenge_id']}", method)
    return client.call("POST", path, json=body, headers={"X-Export-Step-Up": proof})


def _get_proof(client: Client, challenge_path: str, method: str) -> str:
    # A script would send the same wrong secret again, and come closer to a lockout.
    max_tries = _TRIES if sys.stdin.isatty() else 1
    failures = 0
    while True:
        if method == "password":
            secret = client.password()
        else:
            secret = _ask_for_code(client, challenge_path, method, send_first=failures == 0)
        body = {"method": method, "secret": secret}
        try:
            answer = client.call("POST", f"{challenge_path}/verify", json=body)
        except RefusedError as refusal:
            failures += 1
            if refusal.code != "step_up_failed" or failures == max_tries:
                raise
            typer.echo(refusal.problem["detail"], err=True)
            client.forget_password()
        else:
            return str(answer["proof"])


def _ask_for_code(client: Client, challenge_path: str, method: str, *, send_first: bool) -> str:
    if send_first:
        _send_code(client, challenge_path, method)
    prompt = f"The code sent by {method} (Enter for a new one)"
    while True:
        code = typer.prompt(prompt, default="", show_default=False, err=True)
        if code:
            return str(code)
        _send_code(client, challenge_path, method)


def _send_code(client: Client, challenge_path: str, method: str) -> None:
    try:
        client.call("POST", f"{challenge_path}/code", json={"method": method})
    except RefusedError as refusal:
        if refusal.code != "code_too_soon":
            raise
        typer.echo(refusal.problem["detail"], err=True)
