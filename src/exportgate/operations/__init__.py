"""Running the service: what operators do to it, and what they watch."""
