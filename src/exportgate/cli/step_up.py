"""Walking a person through step-up."""

import sys
from typing import Any

import typer

from exportgate.cli.client import Client, CommandError, RefusedError, printable

_TRIES = 3


def post_with_step_up(
    client: Client, path: str, body: dict[str, Any] | None, method: str | None
) -> Any:
    try:
        return client.call("POST", path, json=body)
    except RefusedError as refusal:
        if refusal.code != "step_up_required":
            raise
        challenge = refusal.problem
    if (
        challenge["needs_approval"]
        and body is not None
        and body["reason"] is None
        and sys.stdin.isatty()
    ):
        # The reason is part of what the step-up confirms, so it is asked for first.
        reason = typer.prompt(
            "This export needs approval. Your reason", default="", show_default=False, err=True
        )
        return post_with_step_up(client, path, body | {"reason": reason}, method)
    why = " ".join(
        guard["detail"] for guard in challenge["guards"] if guard["guard"] != "encryption"
    )
    typer.echo(printable(f"Confirming that it is you. {why}"), err=True)
    if method not in (None, *challenge["methods"]):
        raise CommandError(
            f"Your account cannot confirm by {method}. It can by: {', '.join(challenge['methods'])}."
        )
    proof = _pass(
        client, f"/export-step-ups/{challenge['challenge_id']}", method or challenge["methods"][0]
    )
    return client.call("POST", path, json=body, headers={"X-Export-Step-Up": proof})


def _pass(client: Client, challenge: str, method: str) -> str:
    tries = tries_left = _TRIES if sys.stdin.isatty() else 1
    while True:
        secret = (
            client.password()
            if method == "password"
            else _ask_code(client, challenge, method, send=tries_left == tries)
        )
        try:
            return str(
                client.call(
                    "POST", f"{challenge}/verify", json={"method": method, "secret": secret}
                )["proof"]
            )
        except RefusedError as refusal:
            if refusal.code != "step_up_failed" or not (tries_left := tries_left - 1):
                raise
            typer.echo(refusal.problem["detail"], err=True)
            client.forget_password()


def _ask_code(client: Client, challenge: str, method: str, send: bool) -> str:
    while True:
        try:
            if send:
                client.call("POST", f"{challenge}/code", json={"method": method})
        except RefusedError as refusal:
            if refusal.code != "code_too_soon":
                raise
            typer.echo(refusal.problem["detail"], err=True)
        if code := typer.prompt(
            f"The code sent by {method} (Enter for a new one)", "", show_default=False, err=True
        ):
            return str(code)
        send = True
