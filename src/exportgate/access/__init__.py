"""Deciding what an account may export. It turns a request into a plan or a refusal."""
