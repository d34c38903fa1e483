"""Risk signals: patterns in the audit log that someone should look at. They refuse nothing."""
