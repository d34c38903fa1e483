"""Saved exports, and schedules that run under one standing approval."""
