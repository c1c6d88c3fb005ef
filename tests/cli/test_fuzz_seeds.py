"""Every fuzz target reads its seeds without an error, so that fuzzing starts past the parsers."""

import sys

import pytest

from harness import HEADROOM, ROOT, run

sys.path.append(str(ROOT / "tests" / "fuzz"))

from scenes import TARGETS  # noqa: E402


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_are_sound(tmp_path, name):
    arguments = TARGETS[name].prepare(tmp_path)
    seeds = sorted((tmp_path / "seeds").iterdir())
    assert seeds
    run([HEADROOM.with_name("headroom_fuzz"), *arguments, "--strict", *seeds], cwd=tmp_path / "scene")
