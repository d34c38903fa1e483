"""From a task to its file.

Dispatch reads the rows once, shards render them, and finalize joins the parts.
Only dispatch uses the scene and the business database.
"""
