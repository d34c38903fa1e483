"""Messages to people: the channels, the wording, and the outbox."""
