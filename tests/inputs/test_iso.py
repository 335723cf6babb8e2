"""ISO/IEC 19794-6 records."""

import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from image_files import changes, mutated, record

import fastiris
from fastiris import InputError, list_inputs, read_image, synthetic
from fastiris.eye.upright import upright_image
from fastiris.inputs import iso
from fastiris.inputs.images import as_frame, read_frames

GREY = synthetic.eye(1).image
editions = st.sampled_from([2005, 2011])


@given(
    editions,
    st.sampled_from(["raw", "PNG", "JPEG2000"]),
    st.integers(1, 3),
    st.integers(1, 20),
    st.sampled_from([0, 6, 9]),
)
def test_records_give_their_images(tmp_path, edition, kind, count, width, properties):
    images = list(np.random.default_rng(width).integers(0, 256, (count, 7, width), np.uint8))
    (tmp_path / "a.iso").write_bytes(record(edition, images, kind, properties))
    upright = {0: np.asarray, 6: np.fliplr, 9: np.flipud}[properties]
    assert np.array_equal(fastiris.read_images(tmp_path / "a.iso"), [upright(image) for image in images])
    entries = list_inputs(tmp_path)
    assert np.array_equal([upright_image(entry) for entry in entries], [upright(image) for image in images])
    assert [entry.eye for entry in entries] == (["right", "left", "right"][:count] if count > 1 else [""])


@pytest.mark.parametrize("edition", [2005, 2011])
def test_a_cut_or_inconsistent_record_names_the_field(tmp_path, edition):
    whole = record(edition, [GREY[:4, :4]] * 2)
    for length in range(len(whole)):
        mended = whole[:8] + struct.pack(">I", length) + whole[12:]
        for cut in (whole[:length], mended[:length]):
            with pytest.raises(InputError, match=r"cut in its |record length"):
                iso.parse_records(cut)
    (tmp_path / "a.iso").write_bytes(record(edition, [GREY[:4, :4], GREY[:4, :5]]))
    with pytest.raises(InputError, match="image width"):
        read_image(tmp_path / "a.iso", 1)
    with pytest.raises(InputError, match="2 images"):
        read_image(tmp_path / "a.iso")


@settings(max_examples=300)
@given(editions, st.sampled_from(["raw", "PNG"]), changes)
def test_fuzzed_records_give_images_or_our_error(tmp_path, edition, kind, changes):
    (tmp_path / "a.iso").write_bytes(mutated(record(edition, [GREY[:4, :4]] * 2, kind), changes))
    try:
        assert all(image.ndim == 2 and image.dtype == np.uint8 for image in fastiris.read_images(tmp_path / "a.iso"))
    except InputError as error:
        assert "a.iso" in str(error)


@pytest.mark.parametrize("edition", [2005, 2011])
def test_each_image_has_its_side(edition):
    assert [frame.side for frame in read_frames(record(edition, [GREY] * 2))] == ["right", "left"]
    assert as_frame(record(edition, [GREY])).side == "right"


@pytest.mark.parametrize("edition", [2005, 2011])
@pytest.mark.parametrize("between", [b"", bytes(99), b"\r\n", bytes(range(1, 29))])
def test_leftover_bytes_are_passed_over_and_a_further_record_is_not(edition, between):
    one = record(edition, [GREY[:4, :4]], "PNG")
    other = record(edition, [GREY[4:8, :4]])
    assert np.array_equal(read_image(one + between), GREY[:4, :4])
    assert np.array_equal(fastiris.read_images(one + between + other + between), [GREY[:4, :4], GREY[4:8, :4]])
    with pytest.raises(InputError, match="further record"):
        read_image(one + between + other[:-1])
