"""The nine scenes.

Roles' grants store field keys, so never rename or reuse a key.

A scene's digest covers its SQL, its aliases, and the qualified names of its loaders, lambdas and
`visible_to` functions. Renaming one, or the function that contains it, fails the waiting tasks.
"""

from exportgate import Scene, Source
from exportgate_iot.scenes.cards import cards
from exportgate_iot.scenes.devices import devices
from exportgate_iot.scenes.exchanges import exchanges
from exportgate_iot.scenes.expiring import expiring_assets
from exportgate_iot.scenes.orders import orders
from exportgate_iot.scenes.packages import packages
from exportgate_iot.scenes.recharges import recharges
from exportgate_iot.scenes.refunds import refunds
from exportgate_iot.scenes.wallets import wallet_transactions

_BY_LIST_PATH = {
    "/devices": devices,
    "/iot-cards": cards,
    "/orders": orders,
    "/agent-wallet-transactions": wallet_transactions,
    "/packages": packages,
    "/refunds": refunds,
    "/exchanges": exchanges,
    "/agent-recharges": recharges,
    "/expiring-assets": expiring_assets,
}


def declare_scenes(source: Source) -> dict[str, Scene]:
    """Each scene, by the path of its list."""
    return {path: declare(source) for path, declare in _BY_LIST_PATH.items()}
