"""Whether a run stays within what was approved for its schedule."""

from exportgate.access.policy import ABOUT_VALUES
from exportgate.destinations.registry import Destinations
from exportgate.errors import problems
from exportgate.intake.assessment import Assessment
from exportgate.scenes.query.plan import ExportPlan
from exportgate.scenes.scene import Scene
from exportgate.schedules.schedule import Schedule
from exportgate.scope import NONE, Scope, is_within


def require_within_approval(
    schedule: Schedule, run: Assessment, destinations: Destinations
) -> None:
    """Fewer columns and fewer rows are within it. What cannot be compared is not."""
    approved = schedule.plan
    live = run.query.plan
    scene = run.query.scene
    if live.declaration != approved.declaration:
        raise problems.SCENE_REDECLARED()
    if approved.destination:
        destinations.require_unchanged(approved.destination, schedule.tenant, scene.name)

    approved_scopes = _scopes_of_values(scene, approved)
    live_scopes = _scopes_of_values(scene, live)
    added = [key for key in live_scopes if key not in approved_scopes]
    if added:
        labels = [scene.catalogue[key].label for key in added]
        raise problems.WIDER_COLUMNS(fields=labels)
    pairs = [(scope, approved_scopes[key]) for key, scope in live_scopes.items()]
    pairs += [(live.scope, approved.scope), (_filtered(live), _filtered(approved))]
    if not all(is_within(inner, outer) for inner, outer in pairs):
        raise problems.WIDER_SCOPE()
    # A scene's own SQL, and a host's, may pick rows by these in any way.
    if (live.viewer.attributes, live.host_rows) != (approved.viewer.attributes, approved.host_rows):
        raise problems.WIDER_SCOPE()

    # A column that is left out can still show through the order.
    new_reasons = set(run.decision.codes) - {reason.code for reason in schedule.reasons}
    if new_reasons & ABOUT_VALUES:
        raise problems.WIDER_SCOPE()

    has_other_address = list(run.untrusted_addresses) not in ([], schedule.untrusted_addresses)
    if run.decision.needs("encryption") and has_other_address:
        raise problems.ADDRESS_CHANGED()
    if approved.encrypted and not run.decision.needs("encryption") and run.query.unmasked_fields:
        raise problems.SCENE_REDECLARED()
    if run.row_count > schedule.max_rows:
        raise problems.RUN_OVER_CEILING(limit=schedule.max_rows)


def _scopes_of_values(scene: Scene, plan: ExportPlan) -> dict[str, Scope]:
    """For each key of the file, the rows in which it has a value. A plain key implies the other."""
    scopes = {}
    for key in plan.resolved_fields:
        field = scene.catalogue[key]
        for one in (field.key, key):
            is_blank = field.key in plan.blank_fields
            scopes[one] = NONE if is_blank else plan.field_scopes.get(one, plan.scope)
    return scopes


def _filtered(plan: ExportPlan) -> Scope:
    return plan.scope & plan.filter_scope
