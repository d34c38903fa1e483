"""May they? Turns a request into a Snapshot or a refusal."""
