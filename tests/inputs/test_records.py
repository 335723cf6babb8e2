"""CBEFF and ANSI/NIST-ITL files."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from image_files import changes, encoded, mutated, record
from record_files import bir, cbeff, cbeff_of, iris_fields, transaction, xml_transaction

import fastiris
from fastiris import InputError, synthetic
from fastiris.inputs import safe_xml
from fastiris.inputs.images import as_frame, read_frames, stored_images
from fastiris.inputs.passed_over import PassedOverWarning

LEFT, RIGHT = np.random.default_rng(0).integers(0, 256, (2, 30, 40), np.uint8)
TYPE_17_FORMS = [transaction, xml_transaction]


def files_of(left, right):
    irises = [iris_fields(left, "left"), iris_fields(right, "right", "NONE")]
    return {"a.xml": cbeff_of(left, right), "b.an2": transaction(*irises), "c.XML": xml_transaction(*irises)}


FILES = files_of(LEFT, RIGHT)


def assert_both_eyes(content):
    left, right = read_frames(content)
    assert (left.side, right.side) == ("left", "right")
    assert np.array_equal(left.pixels, LEFT) and np.array_equal(right.pixels, RIGHT)


@pytest.mark.parametrize("name", FILES)
def test_each_kind_gives_its_eyes_with_their_sides_and_nothing_else(name):
    assert_both_eyes(FILES[name])
    assert [image.eye for image in stored_images(FILES[name])] == ["left", "right"]
    assert np.array_equal(as_frame(FILES[name], side="right").pixels, RIGHT)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_xml_as_an_editor_saves_it(encoding, tmp_path):
    content = FILES["a.xml"].decode().replace("><", ">\r\n  <").encode(encoding)
    assert_both_eyes(content)
    (tmp_path / "ada.xml").write_bytes(content)
    assert len(fastiris.list_inputs(tmp_path)) == 2


def test_a_cbeff_block_may_be_a_bare_image_or_nested_or_untyped():
    untyped = bir(record(2005, [RIGHT]), subtype="", kind="")
    assert_both_eyes(cbeff(f"<BIR>{bir(encoded(LEFT, 'PNG'))}</BIR>", untyped))


def test_a_block_of_both_eyes_keeps_their_own_sides():
    assert [frame.side for frame in read_frames(cbeff(bir(record(2011, [RIGHT, LEFT]))))] == ["right", "left"]


def test_an_eye_that_was_not_captured_is_passed_over():
    contents = [form({3: 2, 28: "XX"}, iris_fields(RIGHT, "right")) for form in TYPE_17_FORMS]
    for content in [*contents, cbeff(bir(b""), bir(record(2011, [RIGHT]), "Right"))]:
        assert [frame.side for frame in read_frames(content)] == ["right"]


@pytest.mark.parametrize("form", TYPE_17_FORMS)
def test_orientation_roll_and_depth_of_type_17(form):
    fields = iris_fields(LEFT, None)
    assert np.array_equal(as_frame(form(fields | {16: "2\x1f1\x1f0"})).pixels, LEFT[:, ::-1])
    assert np.array_equal(as_frame(form(fields | {16: "1\x1f2\x1f0", 14: "FFFF"})).pixels, LEFT[::-1])
    assert stored_images(form(fields | {14: "4000"}))[0].roll_deg == 90
    for pixels in ((LEFT * np.uint16(257)).astype(">u2"), np.dstack([LEFT] * 3)):
        assert np.array_equal(as_frame(form(iris_fields(pixels, None, "NONE"))).pixels, LEFT)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (cbeff(bir(b"ridges", kind="Finger")), "no iris image, only samples of finger"),
        (cbeff(bir(b"")), "no iris image: its iris samples are empty"),
        (transaction(), "no iris image .* 2, 4, 10"),
        (xml_transaction(), "no iris image .* 10"),
        (transaction({3: 1}), "no iris image: its Type-17 records have no image data"),
        (xml_transaction({3: 1}), "no iris image: its Type-17 records have no image data"),
        (b"<envelope><BIR/></envelope>", "root 'envelope'"),
        (b"<!DOCTYPE html><html/>", "not a PNG"),
        (FILES["a.xml"].replace(b"SUlS", b"SU!S"), "iris 1: .* not base64"),
        (FILES["a.xml"].replace(b"<Format>", b"<Encryption>true</Encryption><Format>"), "encrypted"),
        (FILES["b.an2"] * 2, "each transaction a file of its own"),
        (transaction(iris_fields(LEFT, "left") | {3: 7}), "eye label is 7"),
        (transaction({3: 1, 11: "WSQ20", 999: b"\xff\xa0"}), "compression 'WSQ20'"),
        (transaction(iris_fields(LEFT, "left", "NONE") | {6: 10**9}), "pixels"),
        (transaction(*[{3: 1, 999: b"x"}] * 257), "more than 256 images"),
        (cbeff(*[bir(b"x")] * 257), "more than 256 images"),
        (b'<!DOCTYPE BIR [<!ENTITY side "Left">]><BIR>&side;</BIR>', "DOCTYPE"),
        ('<!DOCTYPE BIR SYSTEM "missing.dtd"><BIR/>'.encode("utf-16"), "DOCTYPE"),
        (b'<?xml version="1.0" encoding="no-such"?><BIR/>', "malformed"),
        (b"<BIR>" * 65, "nested more than 64"),
        (b"<BIR>" + b"<a b='' c='' d=''/>" * (safe_xml.MAX_NODES // 4), "more than 200,000"),
        (b"<BIR a='" + b"a" * 2**21 + b"'/>", "more than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(content, message):
    with pytest.raises(InputError, match=message):
        read_frames(content)


def test_long_data_is_not_taken_for_a_long_tag():
    assert_both_eyes(FILES["a.xml"].replace(b"<BIRInfo/>", bir(bytes(2**21), kind="Face").encode()))


@pytest.mark.parametrize("name", FILES)
def test_a_cut_file_never_gives_fewer_eyes(name):
    for length in range(50, len(FILES[name]), 37):
        with pytest.raises(InputError, match="cut"):
            read_frames(FILES[name][:length])


@pytest.mark.parametrize("name", FILES)
@given(changes=changes)
def test_damage_gives_images_or_an_input_error(name, changes):
    with suppress(InputError):
        assert read_frames(mutated(FILES[name], changes))


def test_folders_and_manifests_list_each_eye_but_no_other_xml(tmp_path):
    for name, content in {**FILES, "notes.xml": b"<annotation/>"}.items():
        (tmp_path / name).write_bytes(content)
    with pytest.warns(PassedOverWarning, match="notes.xml"):
        listed = fastiris.list_inputs(tmp_path)
    assert [(entry.id, entry.eye) for entry in listed] == [(id, eye) for id in "abc" for eye in ("left", "right")]
    (tmp_path / "list.csv").write_text("path,id\nb.an2,ada\n")
    assert [entry.eye for entry in fastiris.list_inputs(tmp_path / "list.csv")] == ["left", "right"]


def test_a_person_enrolled_from_one_kind_is_found_by_the_others(tmp_path, command):
    (tmp_path / "ada.xml").write_bytes(cbeff_of(synthetic.eye(1).image, synthetic.eye(2).image))
    assert command("enroll", tmp_path / "gallery", tmp_path / "ada.xml").exit_code == 0
    with fastiris.Gallery(tmp_path / "gallery") as gallery:
        assert {template.side for template in gallery.templates("ada")} == {"left", "right"}
        for content in files_of(synthetic.eye(1, 1).image, synthetic.eye(2, 1).image).values():
            assert fastiris.decide(gallery, content).id == "ada"


def test_a_plain_image_imports_no_reader_of_records():
    program = "import sys, fastiris; fastiris.read_image(b'P5 3 1 255 abc'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pyexpat", "fastiris.inputs.iso", "fastiris.inputs.type_17"} & set(modules)


def test_the_reference_files_of_nist():
    folder = Path(os.environ.get("FASTIRIS_DATA", "missing"), "type-17")
    if not folder.is_dir():
        pytest.skip("FASTIRIS_DATA does not hold the set type-17")
    frames = [frame for path in folder.iterdir() for frame in read_frames(path)]
    assert [(frame.side, frame.pixels.shape) for frame in frames] == [("left", (312, 449))] * 2


@pytest.mark.parametrize("name", FILES)
def test_extract_takes_the_eye_of_the_side_that_is_asked_for(name):
    eyes = {"left": synthetic.eye(1).image, "right": synthetic.eye(2).image}
    content = files_of(**eyes)[name]
    for side, image in eyes.items():
        assert fastiris.extract(content, side) == fastiris.extract(image, side)
