"""Finding the export that a leaked file came from, without accusing anyone wrongly."""
