"""The application API: the parts of a `Service` that routes, commands and hosts call.

Each method takes the caller first, and runs inside `Rules.applied`. So the rate limit and the audit
of refusals hold in Python just as over HTTP. Routes only translate.
"""
