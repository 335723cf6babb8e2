"""A file as a path, as bytes, or open."""

import base64
import io
import os
import subprocess
import sys
import traceback

import numpy as np
import pytest
from image_files import encoded, record

import fastiris
from fastiris import InputError, list_inputs, read_image, synthetic
from fastiris.eye.upright import upright_image

GREY = synthetic.eye(1).image
PNG = encoded(GREY, "PNG")


@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview, io.BytesIO])
@pytest.mark.parametrize("content", [PNG, record(2011, [GREY])], ids=["image", "record"])
def test_a_file_in_memory(wrap, content):
    source = wrap(content)
    assert np.array_equal(read_image(source), GREY) and np.array_equal(fastiris.read_images(source), [GREY])
    assert fastiris.segment(source).iris.radius == fastiris.segment(GREY).iris.radius


@pytest.mark.skipif(sys.platform == "win32", reason="it needs /dev/fd")
def test_open_files_and_pipes(tmp_path):
    (tmp_path / "a.png").write_bytes(PNG)
    with open(tmp_path / "a.png", "rb") as file:
        assert np.array_equal(read_image(file), GREY) and not file.closed
    for as_path in (False, True):
        with subprocess.Popen(["cat", tmp_path / "a.png"], stdout=subprocess.PIPE) as cat:
            assert np.array_equal(read_image(f"/dev/fd/{cat.stdout.fileno()}" if as_path else cat.stdout), GREY)
    with open(tmp_path / "a.png") as text, pytest.raises(InputError, match=r"a\.png.*'rb'"):
        read_image(text)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a FIFO")
def test_a_pipe_without_a_writer_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.iso")
    with pytest.raises(InputError, match="not a PNG"):
        upright_image(list_inputs(tmp_path / "a.iso")[0])


@pytest.mark.parametrize(
    "read", [read_image, fastiris.extract, fastiris.Model.load, fastiris.compat.masek.read_template]
)
@pytest.mark.parametrize("source", [PNG[:9000], io.BytesIO(PNG[:9000]), base64.b64encode(PNG).decode()], ids=type)
def test_no_message_quotes_the_image(read, source):
    with pytest.raises(InputError) as caught:
        read(source)
    said = traceback.format_exception(caught.value)
    assert len(str(caught.value)) < 200 and max(map(len, said)) < 500
