"""An export's life: intake, then the steps that `pipeline` runs, then expiry.

The tables are the truth. Whatever changes a task first locks its row and looks at its status, so of two changes that
race, the second sees what the first did.
"""
