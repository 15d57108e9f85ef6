"""`make fuzz` runs these with checked kernels. FUZZ_SEED picks other cases, and FUZZ_SCALE more of them."""

import os
import random

import pytest


@pytest.fixture
def rng(request):
    return random.Random(f"{request.node.name} {os.environ.get('FUZZ_SEED', '')}")


@pytest.fixture(scope="session")
def scale():
    return int(os.environ.get("FUZZ_SCALE", "1"))
