"""What a team declares (sources, scenes, fields, filters), and the query that a plan makes of it."""
