"""The script that starts the reading process. Its one argument is the job, as JSON."""

import importlib.util
import json
import math
import sys
from contextlib import suppress
from pathlib import Path


def _cap_resources(memory_mib: int, seconds: float) -> None:
    """Windows has no such limits, and macOS refuses the one on memory. The time cap still holds."""
    if sys.platform == "win32":
        return
    import resource

    caps = {
        resource.RLIMIT_AS: memory_mib << 20,
        # The parent ends this process in time. This cap is for when the parent has died.
        resource.RLIMIT_CPU: math.ceil(seconds) + 5,
        # A core dump would keep the upload on disk.
        resource.RLIMIT_CORE: 0,
    }
    for kind, cap in caps.items():
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (cap, cap))


def _register_package() -> None:
    """Make `exportgate` importable without running its `__init__`, which loads the whole engine."""
    package_file = Path(__file__).parents[2] / "__init__.py"
    spec = importlib.util.spec_from_file_location("exportgate", package_file)
    if spec is None:
        raise ImportError(package_file)
    sys.modules["exportgate"] = importlib.util.module_from_spec(spec)


def _main() -> None:
    job = json.loads(sys.argv[1])
    _cap_resources(job["memory_mib"], job["seconds"])
    sys.path[:] = job["path"]
    _register_package()
    from exportgate.tracing.uploads.answering import answer

    answer(job["encoding"], memory_mib=job["memory_mib"], seconds=job["seconds"])


if __name__ == "__main__":
    _main()
