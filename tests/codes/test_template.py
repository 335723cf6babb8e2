import json
import zlib

import pytest

from fastiris import FastIrisError, Template


def with_header(template, scheme=(), **changes):
    magic, line, payload = template.to_bytes()[:-4].split(b"\n", 2)
    header = json.loads(line) | changes
    header["scheme"].update(scheme)
    body = b"\n".join([magic, json.dumps(header).encode(), payload])
    return body + zlib.crc32(body).to_bytes(4, "little")


def test_the_side_and_the_descriptor_travel(captures):
    template = Template.from_bytes(with_header(captures[0][0], side="left"))
    assert template.side == "left" and template.descriptor.any() and template.with_side(None) == captures[0][0]


@pytest.mark.parametrize(
    "changes",
    [
        *(
            {name: value}
            for name in ("category", "quality", "dimensions", "textons")
            for value in ("x", -1, float("nan"))
        ),
        {"side": "top"},
        {"format": 3},
        {"format": 4},
        {"scheme": {"name": "unknown"}},
        {"scheme": {"shape": [64, 128]}},
        {"scheme": {"threshold": "low"}},
    ],
    ids=str,
)
def test_a_wrong_header_is_our_error(captures, changes):
    with pytest.raises(FastIrisError):
        Template.from_bytes(with_header(captures[0][0], **changes))
