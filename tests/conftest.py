from pathlib import Path

import pytest
from hypothesis import settings

# The first example of a test pays for compilation, and CI must see the same examples every time.
settings.register_profile("seeded", deadline=None, derandomize=True, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The public test data, which lives beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder
