"""`exportgate init`: a first application, written from a database's own tables."""
