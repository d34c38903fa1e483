"""Faults in a scene's declaration, which stop start-up."""
