"""The platform's own routes, beside the engine's."""
