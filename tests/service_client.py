"""A client of the service that runs it in this process."""

from starlette.testclient import TestClient

BLANK = b"P5 320 240 255 " + bytes([128]) * 320 * 240
FULL = {"Authorization": "Bearer full"}


class Client(TestClient):
    def ask(self, route, *images, token="full", **fields):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        files = [("image", ("eye", each)) for each in images] or None
        return self.post(f"/{route}", data=fields, files=files, headers=headers)


def refusal(response):
    assert response.json()["detail"]
    return response.status_code, response.json()["reason"]
