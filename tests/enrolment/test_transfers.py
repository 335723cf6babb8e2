"""Who comes in with a merge, an import or a rename."""

import io

import pytest
from galleries import contents, exported, in_memory, noise, people

from fastiris import ConflictError, Gallery, Transfer


def by_merge(target, source, prefix="", **options):
    return target.merge(source, prefix, **options)


def by_import(target, source, prefix="", **options):
    return target.import_(io.BytesIO(exported(source)), prefix, **options)


@pytest.fixture(params=[by_merge, by_import])
def bring(request):
    return request.param


def holding(**templates_by_id):
    gallery = Gallery()
    for name, templates in templates_by_id.items():
        gallery.add(name, templates)
    return gallery


def having_erased(*templates):
    gallery = holding(bo=templates, kept=[noise(1000)])
    gallery.remove("bo")
    return gallery


@pytest.mark.parametrize("sides", [("left", "right"), (None, "left"), (None, None)])
def test_a_shared_id_needs_an_eye_in_common(bring, captures, sides):
    north = holding(one=[captures[0][0].with_side(sides[0])])
    south = holding(one=[captures[1][0].with_side(sides[1])])
    with pytest.raises(ConflictError):
        bring(north, south)
    assert len(north) == 1
    assert bring(north, south, trust_ids=True) == Transfer(1, 0)


def test_a_known_template_vouches_for_the_other_eye_but_not_for_a_third(bring, captures):
    first, second, third = (captures[eye][0] for eye in range(3))
    office = holding(ada=[first])
    assert bring(office, holding(ada=[first, second])) == Transfer(1, 1)
    with pytest.raises(ConflictError):
        bring(office, holding(ada=[first, third]))


def test_a_rename_joins_only_one_person_and_keeps_each_code_once(captures):
    ada = [captures[0][0], captures[1][0]]
    gallery = holding(ada=ada, bo=[captures[2][0], captures[3][0]], again=[ada[0], captures[0][1]], copy=ada)
    before = contents(gallery)
    with pytest.raises(ConflictError):
        gallery.rename("bo", "ada")
    assert contents(gallery) == before
    assert gallery.rename("again", "ada") == gallery.rename("copy", "ada") == 2
    assert gallery.ids() == ["ada", "bo"]
    assert len(gallery.templates("ada")) == 3
    assert gallery.rename("bo", "ada", trust_ids=True) == 2


@pytest.mark.parametrize("erased_comes_first", [False, True])
def test_an_erased_person_stays_out_whole_under_any_id(bring, captures, erased_comes_first):
    erased, newer = captures[0][:2]
    clinic = holding(renamed=[erased if erased_comes_first else newer])
    clinic.add(*people(range(600)))  # so that the two lie in different files and blocks
    clinic.add("renamed", newer if erased_comes_first else erased)
    office = having_erased(erased)
    assert bring(office, clinic, "north/", trust_ids=True) == Transfer(600, 0, erased=2)
    assert office.identify(newer) is None


def test_a_new_person_may_have_an_erased_id(bring, captures):
    office = having_erased(captures[0][0])
    assert bring(office, holding(bo=[captures[1][0]])) == Transfer(1, 0)
    assert bring(office, holding(bo=[captures[0][0]])) == Transfer(0, 0, erased=1)


def test_someone_who_is_enrolled_again_gets_later_deliveries(bring, captures):
    old = [captures[0][0], captures[1][0]]
    office = having_erased(*old)
    assert office.enroll("bo", captures[0][1]) == 1
    assert bring(office, holding(bo=[*old, captures[0][2]])) == Transfer(3, 0)
    office.remove("bo")
    assert bring(office, holding(bo=old)) == Transfer(0, 0, erased=2)


@pytest.mark.parametrize("revive", [False, True])
def test_adding_on_purpose_and_reviving_forget_an_erasure(bring, revive):
    office = having_erased(noise(0))
    clinic = holding(bo=[noise(0)])
    if revive:
        assert bring(office, clinic, revive=True) == Transfer(1, 0)
    else:
        office.add("bo", noise(0))
    assert bring(office, clinic, "north/") == Transfer(1, 0)


def test_a_rename_is_no_erasure_and_does_not_hide_one(bring, captures):
    clinic = holding(old=captures[0][:2])
    office = holding(old=captures[0][:2], new=captures[0][:1])
    office.rename("old", "new")
    assert bring(office, clinic, "again/") == Transfer(2, 0)
    office.remove(["new", "again/old"])
    assert bring(office, holding(old=captures[0][:1])) == Transfer(0, 0, erased=1)


def test_erasing_a_copy_does_not_shut_out_the_original(bring):
    office = holding(ada=[noise(0)], copy=[noise(0)])
    office.remove("copy")
    assert bring(office, holding(ada=[noise(0)], copy=[noise(0)])) == Transfer(0, 1, erased=1)


def test_a_transfer_reads_as_a_pair_unless_someone_was_left_out():
    assert repr(Gallery().merge(in_memory([0]))) == "Transfer(added=1, skipped=0)"
    assert repr(Transfer(1, 2, 3)) == "Transfer(added=1, skipped=2, erased=3)"
