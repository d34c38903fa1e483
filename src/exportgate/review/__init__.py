"""What a security officer works with: events in words, searches, signals and suspensions."""
