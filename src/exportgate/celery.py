"""The Celery application, for Celery's own commands: `celery -A exportgate inspect active`.

It needs EXPORTGATE_BROKER_URL and, if the service sets one, EXPORTGATE_BROKER_PREFIX.
"""

from exportgate.errors import SetupError
from exportgate.settings import Settings
from exportgate.worker.runtime import broker_of

_broker = broker_of(Settings())
if _broker is None:
    raise SetupError("Set EXPORTGATE_BROKER_URL to the service's broker.")
app = _broker.app
