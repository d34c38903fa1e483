"""Why a request is refused: each problem's stable code and HTTP status.

Their texts, which also say what to do next, are in `i18n/locales`.
"""

from exportgate.errors.base import Problem

# Who is asking

UNAUTHENTICATED = Problem("unauthenticated", 401)
PERMISSION_DENIED = Problem("permission_denied", 403)
SCENE_FORBIDDEN = Problem("scene_forbidden", 403)
NO_FIELDS = Problem("no_export_fields", 403)
ORDER_FORBIDDEN = Problem("order_forbidden", 403)
FILTER_FORBIDDEN = Problem("filter_forbidden", 403)
PLAIN_FORBIDDEN = Problem("plain_forbidden", 403)

# Guards

STEP_UP_REQUIRED = Problem("step_up_required", 403)
NO_STEP_UP_METHOD = Problem("no_step_up_method", 403)
CHALLENGE_NOT_FOUND = Problem("challenge_not_found", 404)
METHOD_UNAVAILABLE = Problem("method_unavailable", 422)
STEP_UP_FAILED = Problem("step_up_failed", 403)
STEP_UP_LOCKED = Problem("step_up_locked", 429)
CODE_TOO_SOON = Problem("code_too_soon", 429)
NO_APPROVER = Problem("no_approver", 403)
OWN_REQUEST = Problem("own_request", 403)
ACCOUNT_SUSPENDED = Problem("account_suspended", 403)
OWNER_INACTIVE = Problem("owner_inactive", 409)
FORMAT_FORBIDDEN = Problem("format_forbidden", 403)
OVER_CAP = Problem("over_cap", 403)
LIST_BUDGET_SPENT = Problem("list_budget_spent", 429)
ENCRYPTION_REQUIRED = Problem("encryption_required", 422)
NO_PASSWORD_CHANNEL = Problem("no_password_channel", 422)

# Signals, suspensions and evidence

SIGNAL_NOT_FOUND = Problem("signal_not_found", 404)
SIGNAL_CLOSED = Problem("signal_closed", 409)
OWN_CASE = Problem("own_case", 403)
ACCOUNT_NOT_FOUND = Problem("account_not_found", 404)
ALREADY_SUSPENDED = Problem("already_suspended", 409)
NOT_SUSPENDED = Problem("not_suspended", 409)
TOO_MANY_EVENTS = Problem("too_many_events", 422)

# What is asked

INVALID_REQUEST = Problem("invalid_request", 422)
BODY_TOO_LARGE = Problem("body_too_large", 413)
UPLOAD_TOO_LARGE = Problem("upload_too_large", 413)
UPLOAD_UNPACKS_TOO_LARGE = Problem("upload_unpacks_too_large", 413)
UPLOAD_ARCHIVE_TOO_LARGE = Problem("upload_unpacks_too_large", 413, text="upload_archive_too_large")
UPLOAD_NEEDS_MEMORY = Problem("upload_too_complex", 413, text="upload_needs_memory")
UPLOAD_NEEDS_TIME = Problem("upload_too_complex", 413, text="upload_needs_time")
UPLOAD_TOO_MANY_PIXELS = Problem("upload_too_complex", 413, text="upload_too_many_pixels")
UPLOAD_TOO_MANY_STYLES = Problem("upload_too_complex", 413, text="upload_too_many_styles")
UPLOAD_KIND_UNSUPPORTED = Problem("upload_kind_unsupported", 422)
UPLOAD_NEEDS_EXTRA = Problem("upload_kind_unsupported", 422, text="upload_needs_extra")
UPLOAD_ENCRYPTED = Problem("upload_encrypted", 422)
UPLOAD_UNREADABLE = Problem("upload_unreadable", 422)
UPLOAD_CRASHED_READER = Problem("upload_unreadable", 422, text="upload_crashed_reader")
UNDECODABLE = Problem("undecodable", 422)
UNDETECTED_ENCODING = Problem("undecodable", 422, text="undetected_encoding")
UNKNOWN_ENCODING = Problem("unknown_encoding", 422)
CODE_MISTYPED = Problem("code_mistyped", 422)
UNKNOWN_SCENE = Problem("unknown_scene", 422)
UNKNOWN_FIELD = Problem("unknown_field", 422)
UNKNOWN_FILTER = Problem("unknown_filter", 422)
INVALID_FILTER = Problem("invalid_filter", 422)
AMBIGUOUS_DATE = Problem("ambiguous_date", 422)
AMBIGUOUS_LIST = Problem("ambiguous_list", 422)
FILTER_TOO_LONG = Problem("filter_too_long", 422)
VALUE_UNFIT = Problem("value_unfit", 422)
TOO_MANY_VALUES = Problem("too_many_values", 422)
TOO_MANY_ROWS = Problem("too_many_rows", 422)
TOO_MANY_ROWS_FOR_FORMAT = Problem("too_many_rows", 422, text="too_many_rows_for_format")
PDF_LIBRARY_MISSING = Problem("format_unavailable", 422, text="pdf_library_missing")
PDF_FONT_MISSING = Problem("format_unavailable", 422, text="pdf_font_missing")
PDF_FONT_UNUSABLE = Problem("format_unavailable", 422, text="pdf_font_unusable")
FILTER_REQUIRED = Problem("filter_required", 422)
INVALID_ORDER = Problem("invalid_order", 422)
TOO_MANY_SLOTS = Problem("too_many_slots", 422)
QUERY_TIMEOUT = Problem("query_timeout", 422)
TOO_MANY_TASKS = Problem("too_many_tasks", 429)
TOO_MANY_REQUESTS = Problem("too_many_requests", 429)
TOO_MANY_REFUSALS = Problem("too_many_refusals", 429)

# What it is asked of

NOT_FOUND = Problem("not_found", 404)
METHOD_NOT_ALLOWED = Problem("method_not_allowed", 405)
ROLE_NOT_FOUND = Problem("role_not_found", 404)
TASK_NOT_FOUND = Problem("task_not_found", 404)
STORY_NOT_FOUND = Problem("story_not_found", 404)
GRANTS_STALE = Problem("grants_stale", 412)
GRANTS_FILE_STALE = Problem("grants_stale", 412, text="grants_file_stale")
WRONG_STATUS = Problem("wrong_status", 409)
FILE_EXPIRED = Problem("file_expired", 410)
FILE_MISSING = Problem("file_missing", 410)
TICKET_INVALID = Problem("ticket_invalid", 404)
RANGE_INVALID = Problem("range_invalid", 416)
ATTACHMENT_NOT_FOUND = Problem("attachment_not_found", 404)
ATTACHMENT_MISSING = Problem("attachment_missing", 410)
LOGIN_FAILED = Problem("login_failed", 401)
LOGIN_LOCKED = Problem("login_locked", 429)
METRICS_FORBIDDEN = Problem("metrics_forbidden", 401)

# Faults on our side

INTAKE_PAUSED = Problem("intake_paused", 503)
IDENTITY_UNAVAILABLE = Problem("identity_unavailable", 503)
DATA_UNFIT = Problem("data_unfit", 500)
SOURCE_UNAVAILABLE = Problem("source_unavailable", 503)
SOURCE_CHANGING = Problem("source_changing", 503)
REPLICA_CONFLICT = Problem("replica_conflict", 503)
SOURCE_BUSY = Problem("source_busy", 503)
STATE_UNAVAILABLE = Problem("state_unavailable", 503)
STORAGE_UNAVAILABLE = Problem("storage_unavailable", 503)
MESSAGE_UNDELIVERED = Problem("message_undelivered", 503)
SCOPE_INVALID = Problem("scope_invalid", 500)
GIVEN_FAILED = Problem("given_failed", 500)
LINK_BASE_INVALID = Problem("link_base_invalid", 503)
INTERNAL = Problem("internal_error", 500)
