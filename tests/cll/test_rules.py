"""The parts of the work-up that need no reads."""

import re
import tomllib
from dataclasses import asdict
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clonaire import InputError
from clonaire.cll.page import page_names
from clonaire.cll.rearrangements import is_within
from clonaire.cll.rules import count_dominant
from clonaire.cll.settings import Settings, read_settings


@pytest.mark.parametrize(
    ("percents", "dominant"),
    [
        ([], 0),
        ([100], 1),
        ([2.4, 0.1], 0),
        ([2.5, 0.1], 1),
        ([3, 2, 1.5], 0),
        ([3, 2, 1.4], 1),
        ([45, 40, 1], 2),
        ([80, 3, 2.8], 1),
        ([30, 25, 14, 0.1], 3),  # Over twice the third is not enough beside so large a second.
        ([4, 3.5, 3, 2.4], 0),
    ],
)
def test_dominant_rearrangements_stand_clear(percents, dominant):
    assert count_dominant(percents, 2.5, 2) == dominant


@cache
def distance(first, second):
    if not first or not second:
        return len(first + second)
    substituted = distance(first[1:], second[1:]) + (first[0] != second[0])
    return min(substituted, distance(first[1:], second) + 1, distance(first, second[1:]) + 1)


@given(st.text("AC", max_size=7), st.text("AC", max_size=7), st.integers(0, 3))
def test_is_within_agrees_with_the_edit_distance(first, second, edits):
    assert is_within(first, second, edits) == (distance(first, second) <= edits)


@given(st.lists(st.text("aA/.\\ _2é:", max_size=4) | st.just("𝔞" * 300)))  # noqa: RUF001
def test_page_names_are_distinct_and_stay_in_the_folder(samples):
    names = page_names(samples)
    assert len({name.casefold() for name in names}) == len(samples)
    assert all(re.fullmatch(r"cll/sample_[\w.-]*\.html", name) for name in names)
    assert all(len(Path(name).name.encode()) < 230 for name in names)  # With room for a partial file's name.


def test_the_manual_lists_every_default():
    manual = (Path(__file__).parents[2] / "docs/cll.md").read_text(encoding="utf-8")
    assert tomllib.loads(re.search("```toml(.*?)```", manual, re.S)[1]) == asdict(Settings())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"min_read = 5", "Did you mean min_reads"),
        (b"zzz = 5", "Choose from laboratory"),
        (b"min_reads = 2.5", "whole number from 1"),
        (b"min_reads = true", "whole number from 1"),
        (b"unmutated_percent = 0.98", "from 80 to 100"),
        (b"unmutated_percent = nan", "from 80 to 100"),
        (b'dominant_percent = "5%"', "number from 0.1"),
        (b"primers = 1", "text in quotes"),
        (b"borderline_percent = 99", "is above unmutated_percent"),
        (b"[cll]\nmin_reads = 5", "no sections"),
        (b"min_reads: 5", "not TOML.*line 1"),
        (b"laboratory = '\xe9'", "not TOML in UTF-8"),
    ],
)
def test_bad_settings_name_the_file_and_the_cure(tmp_path, content, message):
    (tmp_path / "lab.toml").write_bytes(content)
    with pytest.raises(InputError, match=f"lab.toml.*{message}"):
        read_settings(tmp_path / "lab.toml")


def test_settings_as_a_windows_editor_saves_them(tmp_path):
    (tmp_path / "lab.toml").write_bytes("\ufefflaboratory = 'Århus'\r\ndominant_percent = 4\r\n".encode())
    assert read_settings(tmp_path / "lab.toml") == Settings(laboratory="Århus", dominant_percent=4)
