"""Naming the export that a leaked file came from, without accusing wrongly."""
