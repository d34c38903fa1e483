"""What a team declares (sources, scenes, fields, filters), and the queries built from it."""
