import os
import tempfile
from pathlib import Path

from hypothesis import settings

import tests.support.offline.sitecustomize  # noqa: F401
from tests.support.hermes import OFFLINE

# Hermes reads its home at import, so this must be set before any test module loads.
_scratch = tempfile.TemporaryDirectory(prefix="retinue-tests-", ignore_cleanup_errors=True)
os.environ.update(OFFLINE, HERMES_HOME=str(Path(_scratch.name) / "hermes"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
