import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    """Real third-party files, which are not ours to ship."""
    folder = os.environ.get("TWINLOOP_SAMPLES")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set TWINLOOP_SAMPLES to the folder of third-party sample files")
    return Path(folder)
