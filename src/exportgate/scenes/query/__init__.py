"""The export plan, the SQL that it makes of a scene, and reading that SQL's rows."""
