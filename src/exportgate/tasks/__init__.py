"""A task: its tables, its statuses, its steps and their leases, and the sweeper.

The tables are the truth. Whatever changes a task first locks it and looks at its status. So of two
changes that race, the second sees what the first did.
"""
