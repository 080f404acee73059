import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of published traces, which is not part of the project."""
    if not os.environ.get("RSMA_GYM_DATA"):
        pytest.skip("RSMA_GYM_DATA does not name a folder of published data")
    return Path(os.environ["RSMA_GYM_DATA"])
