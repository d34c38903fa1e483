"""The record of who took what: typed events in a hash chain."""
