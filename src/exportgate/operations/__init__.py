"""What operators do to a deployment: pausing it, restoring it, and explaining an account's access."""
