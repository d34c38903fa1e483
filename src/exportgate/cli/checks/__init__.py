"""The checks that `exportgate doctor` runs.

A check raises an exception for a fault, and yields a sentence for each warning.
"""
