import pytest

from exportgate import FolderDestination
from tests.support.mail import running_smtp
from tests.support.schedules import add_ann, sales_scene


@pytest.fixture
def mail():
    with running_smtp() as received:
        yield received


@pytest.fixture
def outgoing(tmp_path):
    folder = tmp_path / "outgoing"
    folder.mkdir()
    return folder


@pytest.fixture
def sales(db):
    return sales_scene(db)


@pytest.fixture
def start(deploy, sales, outgoing):
    """Starts a site whose destination `partner` is the folder `outgoing`.

    Its clock starts on 1 March 2026, at 04:00 UTC.
    """

    def start(**options):
        options.setdefault("destinations", [FolderDestination("partner", outgoing)])
        return add_ann(deploy(sales, **options))

    return start


@pytest.fixture
def site(start):
    return start()
