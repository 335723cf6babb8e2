"""An id is one person, and a person has two eyes."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
from weak import weakened

from fastiris import ConflictError
from fastiris.enrolment.person import eyes_to_add, require_joinable, require_same_person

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
        ("0L 1R", "1 0", [1, 1]),
        ("0L 0R", "0", [1]),
        ("", "0 2?", [1]),
        ("0", "0 2?", [1]),
        ("", "0L 2? 1R", [1, 1]),
        ("", "0L 1R?", [1, 1]),
        ("", "0? 1?", [1, 1]),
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
        ("", "0L 0R", "both its left and its right"),
        ("0L", "0R", "both its left and its right"),
        ("0L 1R", "1L 0R", "both its left and its right"),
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


def test_a_bad_image_of_a_good_quality_is_no_further_eye(shots, captures):
    (good,) = shots("0")
    blink = replace(weakened(good, 0.368), quality=60)
    (eye,) = eyes_to_add("ada", [], [good, blink], good.scheme)
    assert eye.new == [good]


@pytest.mark.parametrize(
    ("held", "incoming", "may_join", "may_merge"),
    [
        ("0L", "0 1", True, True),
        ("0L 1R", "1", True, True),
        ("0L", "1R", True, False),
        ("0", "1L", True, False),
        ("0", "1", False, False),
        ("0L 1R", "2L 3R", False, False),
        ("0L 1R", "0L 3R", False, False),
        ("0L", "0R", False, False),
    ],
)
def test_a_rename_takes_a_free_side_and_a_merge_needs_an_eye_in_common(shots, held, incoming, may_join, may_merge):
    held, incoming = shots(held), shots(incoming, 1)
    for guard, is_allowed in ((require_joinable, may_join), (require_same_person, may_merge)):
        with nullcontext() if is_allowed else pytest.raises(ConflictError, match="'ada'"):
            guard("ada", held, incoming, held[0].scheme)


@pytest.mark.parametrize("guard", [require_joinable, require_same_person])
def test_without_a_threshold_it_takes_a_code_in_common(shots, guard):
    one, again, other = shots("0 0 1")
    scheme = replace(one.scheme, threshold=None)
    guard("ada", [one], [one, other], scheme)
    with pytest.raises(ConflictError, match="no threshold"):
        guard("ada", [one], [again], scheme)
