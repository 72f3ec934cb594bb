from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("windward", derandomize=True, deadline=None, max_examples=25)
settings.load_profile("windward")


@pytest.fixture(scope="session")
def shared_data():
    """Third-party recordings that are not distributed with the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the third-party recordings are not beside this checkout")
    return folder
