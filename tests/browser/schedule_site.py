"""A site with a destination and a mail server, for the tests of saved exports and schedules."""

import pytest

from exportgate import FolderDestination
from tests.support.mail import running_smtp
from tests.support.schedules import add_ann, sales_scene


@pytest.fixture
def mail():
    with running_smtp() as received:
        yield received


@pytest.fixture
def start_site(deploy, db, tmp_path, serve):
    """Its clock starts on Sunday, 1 March 2026, at 04:00 UTC."""

    def start(**options):
        folder = tmp_path / "outgoing"
        folder.mkdir()
        partner = FolderDestination("partner", folder, label="Our <b>carrier")
        site = add_ann(deploy(sales_scene(db), destinations=[partner], **options))
        site.folder = folder
        site.url = serve(site.app)
        return site

    return start


@pytest.fixture
def site(start_site):
    return start_site()


def lose_first_success(page, path):
    """The server carries out a POST, but its answer never arrives."""
    lost = []

    def answer(route):
        response = route.fetch()
        if route.request.method == "POST" and response.ok and not lost:
            lost.append(response.status)
            route.abort()
        else:
            route.fulfill(response=response)

    page.route(f"**/{path}", answer)
