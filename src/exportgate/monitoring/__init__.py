"""Watching the service: risk signals, metrics and reports. Nothing here refuses a request."""
