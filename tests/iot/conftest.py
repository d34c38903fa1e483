from contextlib import ExitStack, closing

import pytest

from exportgate_iot.platform import Platform
from exportgate_iot.settings import PlatformSettings
from exportgate_iot.tables import people
from tests.iot.world import AGENT_ROLE, BASE_URL, PASSWORD, SCENES, STAFF_ROLE, World
from tests.support.host import Clock
from tests.support.site import Site, ok


class PlatformSite(Site):
    def __init__(self, platform):
        super().__init__(platform.gate)
        self.platform = platform
        self.world = World(platform, self.service.attachment_store)

    def log_in(self, username, password=PASSWORD):
        credentials = {"username": username, "password": password}
        return self.user(ok(self.user(None).post("/login", credentials))["access_token"])

    @property
    def security(self):
        return self.log_in("security")

    def grant_everything(self, *scenes):
        for scene in scenes or SCENES:
            for role in (STAFF_ROLE, AGENT_ROLE):
                self.admin.grant(role, scene, list(self.service.scenes[scene].catalogue))

    def records(self, scene, filters=None, user=None):
        """The export's rows, by field key.

        Only for scenes without a group, and users who have every field.
        """
        keys = list(self.service.scenes[scene].catalogue)
        rows = (user or self.admin).export(scene, filters=filters)[1:]
        return [dict(zip(keys, row, strict=True)) for row in rows]


@pytest.fixture
def start(new_database, place):
    """Starts the platform on this test's databases.

    `own` holds further settings of the platform. Other keywords are settings of the engine.
    """
    url, clock = new_database("platform"), Clock()

    def started(own=None, **engine):
        usual = {"database_url": url, "frontend_admin_base_url": BASE_URL}
        settings = PlatformSettings(**usual | (own or {}))
        platform = Platform(settings, clock, sleep=lambda _: None, **place, **engine)
        stack.enter_context(closing(platform))
        platform.migrate()
        site = stack.enter_context(closing(PlatformSite(platform)))
        if not site.world.rows(people.shop):
            site.world.populate()
        site.admin = site.log_in("admin")
        return site

    with ExitStack() as stack:
        yield started


@pytest.fixture
def site(start):
    return start()
