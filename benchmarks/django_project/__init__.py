"""The tests' Django project, with django-import-export on a second list of the same orders."""
