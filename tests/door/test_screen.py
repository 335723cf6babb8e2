import base64
import http.client
import json
import shutil
import subprocess
import sys
import threading
import time
from urllib.parse import urlsplit

import numpy as np
import pytest
from cameras import network_camera

import fastiris
from fastiris import synthetic
from fastiris.door import screen as screen_module
from fastiris.door.screen import Screen

PATIENCE_S = 60


def view_of(image, hint="Hold still.", progress=0.0):
    return fastiris.View(image, eyes_in(image), hint, progress)


def eyes_in(image):
    return tuple(fastiris.EyePlace(found.iris, found.pupil) for found in fastiris.find_eyes(image))


@pytest.fixture
def screen():
    with Screen(0) as served:
        yield served


def ask(screen, path, method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(screen.url).netloc, timeout=PATIENCE_S)
    connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    return connection.getresponse()


def test_it_listens_on_loopback_and_lets_nothing_be_stored_or_framed(screen):
    assert screen._server.socket.getsockname()[0] == "127.0.0.1"
    answer = ask(screen, "/")
    assert answer.status == 200 and answer.headers["Cache-Control"] == "no-store"
    assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]
    assert ask(screen, "/../screen.py").status == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example:8001"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_no_other_site_reaches_it(screen, headers):
    requests = [("/", "GET"), ("/events", "GET"), ("/white/1", "POST")]
    assert [ask(screen, *request, **headers).status for request in requests] == [403] * 3


def test_the_picture_shows_no_iris_that_matches(screen, captures):
    image = synthetic.eye(1, 1).image
    screen.show(view_of(image))
    picture = json.loads(ask(screen, "/events").readline().removeprefix(b"data: "))["picture"]
    shown = fastiris.read_image(base64.b64decode(picture["jpeg"]))
    assert shown.shape == image.shape and len(picture["circles"]) == 2
    with pytest.raises(fastiris.NoIrisError):
        fastiris.extract(shown, allow=("paper", "printed_lens"))


def test_a_picture_is_forgotten_when_the_camera_stops(screen, monkeypatch):
    monkeypatch.setattr(screen_module, "PICTURE_S", -1)
    screen.show(view_of(synthetic.eye(1).image))
    screen.forget_what_is_old()
    assert next(screen.states())["picture"] is None


def test_nobody_is_shown_the_result_of_another(screen):
    image = synthetic.eye(1).image
    screen.show(view_of(image, hint=None))
    screen.show_result(fastiris.Visit("match", "ada"))
    assert next(screen.states())["result"]["id"] == "ada"
    screen.show(view_of(image))
    screen.show_result(fastiris.Visit("no_match"))
    assert next(screen.states())["result"] is None


def test_without_a_browser_the_flash_fails(screen, monkeypatch):
    monkeypatch.setattr(screen_module, "FLASH_TIMEOUT_S", 0.01)
    with pytest.raises(fastiris.FastIrisError, match="no browser"):
        screen.flash(True)


def test_a_port_in_use_is_an_error(screen):
    with pytest.raises(fastiris.FastIrisError, match="port"):
        Screen(urlsplit(screen.url).port)


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("this needs chromium and chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    options.add_argument("--window-size=800,620")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def wait_for(browser, expression, meanwhile=lambda: None):
    deadline = time.monotonic() + PATIENCE_S
    while not browser.execute_script(f"return {expression}"):
        assert time.monotonic() < deadline, browser.execute_script("return document.body.innerText")
        meanwhile()
        time.sleep(0.05)


def screenshot(browser):
    return fastiris.read_image(browser.get_screenshot_as_png())


def test_the_page_mirrors_the_picture_and_its_circles(browser, screen):
    image = np.hstack([synthetic.eye(1).image, np.zeros((280, 320), np.uint8)])
    view = view_of(image, "Move closer.")
    browser.get(screen.url)
    wait_for(browser, "document.querySelectorAll('circle').length == 2", lambda: screen.show(view))
    assert browser.find_element("id", "detail").text == "Move closer."
    screen.show(view)
    left, right = np.array_split(screenshot(browser), 2, axis=1)
    assert right.mean() > 2 * left.mean()
    wait_for(browser, "document.querySelector('circle')?.getBoundingClientRect().left > innerWidth / 2")
    assert [entry for entry in browser.get_log("browser") if entry["source"] in ("security", "javascript")] == []


def test_an_id_is_text_on_the_page(browser, screen):
    id = "<img src=x onerror=alert(1)></p>\"'&amp;"
    browser.get(screen.url)
    visit = fastiris.Visit("match", id)
    wait_for(browser, "document.body.dataset.outcome == 'match'", lambda: screen.show_result(visit))
    assert browser.find_element("id", "detail").text == id and browser.find_elements("tag name", "img") == []


def test_the_flash_is_white_and_ends_with_the_door(browser, monkeypatch):
    monkeypatch.setattr(screen_module, "FLASH_TIMEOUT_S", PATIENCE_S)
    with Screen(0) as screen:
        browser.get(screen.url)
        assert screenshot(browser).mean() < 40
        screen.flash(True)
        assert screenshot(browser).min() == 255
    wait_for(browser, "document.getElementById('flash').hidden && document.body.innerText.includes('does not answer')")


def test_watch_uses_the_page_as_its_lamp(browser, tmp_path, captures):
    """A still picture on a live camera. Whatever the machine's load makes of the flash, nobody may be named."""
    fastiris.Gallery(tmp_path / "people").add("ada", captures[1][0])
    eye = synthetic.eye(1, 1).image
    has_come = threading.Event()

    def frames():
        while True:
            time.sleep(1 / 20)
            yield eye if has_come.is_set() else np.full_like(eye, 90)

    with network_camera(frames) as url:
        arguments = [sys.executable, "-m", "fastiris", "watch", tmp_path / "people", url, "--screen", "--port", "0"]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as door:
            try:
                browser.get(door.stderr.readline().split()[-1])
                wait_for(browser, "document.body.innerText.includes('Look into the camera')")
                browser.execute_script(
                    "new MutationObserver(() => window.hasFlashed ||= !flash.hidden).observe(flash, {attributes: true})"
                )
                has_come.set()
                wait_for(browser, "window.hasFlashed && flash.hidden && document.body.dataset.outcome")
                assert door.stdout.readline().split()[1] in ("not_live", "unclear")
            finally:
                door.terminate()
