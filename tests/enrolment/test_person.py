"""An id is one person, and a person has two eyes."""

from dataclasses import replace

import pytest

from fastiris import ConflictError
from fastiris.enrolment.person import eyes_to_add

SIDES = {"L": "left", "R": "right"}


@pytest.fixture
def shots(captures):
    """From "0L 0 1R 2?": captures of the eyes 0, 0, 1 and 2, with their sides; "?" marks a poor one."""

    def made(text, first=0):
        return [
            replace(
                captures[int(word[0])][(first + i) % 3], side=SIDES.get(word[1:2]), quality=10 if "?" in word else 70
            )
            for i, word in enumerate(text.split())
        ]

    return made


@pytest.mark.parametrize(
    ("held", "new", "sizes"),
    [
        ("", "0 1 0", [2, 1]),
        ("", "0 1 2?", [1, 1]),
        ("", "0L 1L?", [1]),
        ("0", "0", [1]),
        ("0", "0 1", [1, 1]),
        ("0L", "1R", [1]),
        ("0", "1R", [1]),
        ("0L 1R", "1L 0R", [1, 1]),
        ("0 2?", "1R", [1]),
        ("0 1 2", "2", [1]),
    ],
)
def test_one_persons_eyes(shots, captures, held, new, sizes):
    eyes = eyes_to_add("ada", shots(held), shots(new, 1), captures[0][0].scheme)
    assert [len(eye.new) for eye in eyes] == sizes


@pytest.mark.parametrize(
    ("held", "new", "cause"),
    [
        ("", "0 1 2", "more than two"),
        ("", "0L 1L", "two different left"),
        ("0", "1", "matches none"),
        ("0L", "1?", "matches none"),
        ("0L", "1L", "two different left"),
        ("0L", "1R 2L?", "two different left"),
        ("0", "1L 2R", "more than two"),
        ("0 1", "0 2", "more than two"),
        ("0 1", "2R?", "more than two"),
    ],
)
def test_two_peoples_eyes(shots, captures, held, new, cause):
    with pytest.raises(ConflictError, match=f"'ada' .*{cause}") as caught:
        eyes_to_add("ada", shots(held), shots(new, 1), captures[0][0].scheme)
    assert caught.value.ids == ("ada",)
