"""A small, seeded run of the tracing benchmark, with LibreOffice doing the handling."""

import random
import shutil
import uuid
from contextlib import closing

import pytest

from tests.support.tracing_trials import Trials, chinook_invoices, iot_cards

pytestmark = pytest.mark.slow


@pytest.mark.skipif(
    not all(map(shutil.which, ["soffice", "pdftoppm", "tesseract"])),
    reason="needs LibreOffice, Poppler and Tesseract",
)
@pytest.mark.parametrize("data", ["chinook", "iot"])
def test_every_handling_is_traced_and_no_wrong_key_is_named(data, request, tmp_path, monkeypatch):
    monkeypatch.setenv("EXPORTGATE_MASTER_SECRET", "sample-master-secret-of-32-chars")
    if data == "chinook":
        scene = chinook_invoices(request.getfixturevalue("chinook_file"))
    else:
        scene = iot_cards(tmp_path, 120)
    chance = random.Random(0)  # Marks come from the secret and the task's id.
    monkeypatch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=chance.getrandbits(128)))
    trials = Trials(scene, tmp_path, exports=12)
    with closing(trials.site):
        trials.run(2, printed=int(data == "chinook"))
        trials.wrong_keys(10_000)
    assert len(trials.tally) == (11 if data == "chinook" else 9)
    assert [case for case, counted in trials.tally.items() if counted["wrong"]] == []
