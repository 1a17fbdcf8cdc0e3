import os
import random
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2]))


@pytest.fixture(autouse=True)
def allow_all_guards(monkeypatch):
    """Generated specifications test the literal rules."""
    monkeypatch.setenv("YAMAA_ALLOW", "all")


@pytest.fixture
def make_random_sources(request):
    """Return a function that yields `count` seeded `Random` objects, times the environment variable FUZZ."""
    factor = int(os.environ.get("FUZZ", "1"))
    return lambda count: (random.Random(f"{request.node.name} {number}") for number in range(count * factor))
