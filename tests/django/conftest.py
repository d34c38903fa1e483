import pytest

from tests.support.django_site import environment_for, fill


@pytest.fixture
def project(new_database, tmp_path):
    """The environment of a filled Django project."""
    environment = environment_for(tmp_path, new_database("shop"))
    fill(environment)
    return environment
