"""Bodies as other clients write them: in other charsets and encodings, or cut short."""

from urllib.parse import quote_plus

import pytest
from service_client import refusal

MULTIPART = "multipart/form-data; boundary=frontier"
URL_ENCODED = "application/x-www-form-urlencoded"


def part(name, content, header=""):
    file_name = '; filename="eye"' if name == "image" else ""
    head = f'--frontier\r\nContent-Disposition: form-data; name="{name}"{file_name}\r\n'
    if header:
        head += f"{header}\r\n"
    return f"{head}\r\n".encode() + content + b"\r\n"


def whole(*parts):
    return b"".join(parts) + b"--frontier--\r\n"


def post(client, route, body, content_type=MULTIPART):
    headers = {"Authorization": "Bearer full", "Content-Type": content_type}
    return client.post(f"/{route}", content=body, headers=headers)


@pytest.mark.parametrize("declared_in", ["part", "request", "field"])
@pytest.mark.parametrize(
    ("id", "charset"),
    [("Zoë", "ISO-8859-1"), ("Šárka", "windows-1250"), ("山田", "Shift_JIS"), ("bo", "UTF-16LE"), ("Zoë", "UTF-16")],
)
def test_an_id_is_read_in_the_charset_that_is_declared(client, gallery, photo, id, charset, declared_in):
    header = f"Content-Type: text/plain; charset={charset}" if declared_in == "part" else ""
    content_type = f"{MULTIPART}; charset={charset}" if declared_in == "request" else MULTIPART
    fields = part("id", id.encode(charset), header)
    if declared_in == "field":
        fields += part("_charset_", charset.encode())
    assert post(client, "enroll", whole(fields, part("image", photo(2))), content_type).json()["id"] == id
    assert id in gallery
    assert post(client, "remove", whole(fields), content_type).json() == {"id": id, "removed": 1}


@pytest.mark.parametrize(
    ("content", "header"),
    [
        ("Zoë".encode("latin-1"), ""),
        ("Zoë".encode(), "Content-Type: text/plain; charset=ISO-8859-1"),
        ("Šárka".encode("cp1252"), "Content-Type: text/plain; charset=ISO-8859-1"),
        (b"bo", "Content-Type: text/plain; charset=unheard-of"),
        (b"Zo=C3=AB", "Content-Transfer-Encoding: quoted-printable"),
        (b"Ym8=", "Content-Transfer-Encoding: BASE64"),
    ],
)
def test_an_id_that_could_be_garbled_is_refused(client, gallery, photo, content, header):
    body = whole(part("id", content, header), part("image", photo(2)))
    assert refusal(post(client, "enroll", body)) == (400, "bad_request")
    assert gallery.ids() == ["ada"]


@pytest.mark.parametrize("id", ["Zoë", "a+b &c=%41", " 山田\xa0", "two\r\nlines", "e\u0301", "\x85", "é" * 128])
def test_whatever_is_enrolled_can_be_erased_in_either_encoding(client, gallery, photo, id):
    for body, content_type in [(whole(part("id", id.encode())), MULTIPART), (f"id={quote_plus(id)}", URL_ENCODED)]:
        assert client.ask("enroll", photo(2), id=id).json()["added"] == 1
        assert id in gallery
        assert post(client, "remove", body, content_type).json()["removed"] == 1


def test_a_url_encoded_id_with_bare_letters_or_in_another_charset(client, photo):
    for body, charset in [("id=Zoë".encode(), ""), (b"id=Zo%EB", "; charset=ISO-8859-1")]:
        client.ask("enroll", photo(2), id="Zoë")
        assert post(client, "remove", body, URL_ENCODED + charset).json() == {"id": "Zoë", "removed": 1}
    assert refusal(post(client, "remove", b"id=Zo%EB", URL_ENCODED)) == (400, "bad_request")


def test_a_cut_body_changes_nothing(client, gallery, photo):
    first = part("id", b"bo") + part("image", photo(2))
    body = whole(first, part("image", photo(3)))
    for length in (0, len(first), len(first) + 12, len(first) + 30, len(body) - 999, len(body) - 4):
        assert refusal(post(client, "enroll", body[:length])) == (400, "bad_request")
    assert refusal(post(client, "remove", part("id", b"ada"))) == (400, "bad_request")
    assert gallery.ids() == ["ada"]
    assert post(client, "enroll", body[:-2]).json() == {"id": "bo", "added": 2}  # the last line break is optional
