"""What a team declares (sources, scenes, fields, filters), and the query that a Snapshot makes of it."""
