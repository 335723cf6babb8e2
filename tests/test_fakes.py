"""Every way in refuses a fake, and takes `allow`."""

import forgeries
import numpy as np
import pytest
from forgeries import faked
from PIL import Image

import fastiris
from fastiris import Gallery, InputError, NoIrisError, synthetic
from fastiris.evaluation import evaluate
from fastiris.eye import inspector
from fastiris.eye.inspector import Suspicion

BOTH = ("paper", "printed_lens")


@pytest.fixture
def gallery(captures):
    gallery = Gallery()
    gallery.add(["1", "2"], [captures[1][0], captures[2][0]])
    return gallery


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Two pictures on a screen of each of five eyes."""
    folder = tmp_path_factory.mktemp("archive")
    for identity in range(5):
        (folder / str(identity)).mkdir()
        for capture in range(2):
            Image.fromarray(faked(forgeries.screen, identity, capture)).save(folder / str(identity) / f"{capture}.png")
    return folder


@pytest.mark.parametrize(
    ("fake", "reason", "other"),
    [(forgeries.pale_print, *BOTH), (forgeries.screen, *BOTH), (forgeries.printed_lens, *BOTH[::-1])],
)
def test_a_fake_is_refused_unless_its_own_kind_is_allowed(fake, reason, other):
    image = faked(fake, 1)
    for allow in ((), other):
        with pytest.raises(NoIrisError, match=f"allow '{reason}'") as caught:
            fastiris.extract(image, allow=allow)
        assert caught.value.reason == reason
        assert caught.value.hint != NoIrisError("").hint
    assert fastiris.extract(image, allow=reason).to_bytes() == fastiris.extract(image, allow=BOTH).to_bytes()


def test_coarse_dots_are_called_paper_and_not_a_lack_of_texture():
    (refusal,) = fastiris.extract_many([faked(forgeries.laser_print, 1)])
    assert refusal.reason == "paper"


def test_assess_measures_a_fake_and_does_not_refuse_it():
    live = fastiris.assess(synthetic.eye(1).image)
    picture = fastiris.assess(faked(forgeries.screen, 1))
    lens = fastiris.assess(faked(forgeries.printed_lens, 1))
    assert 0 <= max(live.paper, live.lens, picture.lens, lens.paper) < 0.5 < min(picture.paper, lens.lens) <= 1


def test_nothing_is_inspected_when_both_kinds_are_allowed(monkeypatch, captures):
    monkeypatch.delattr(inspector, "suspect")
    assert fastiris.extract(synthetic.eye(1, 0).image, allow=BOTH).to_bytes() == captures[1][0].to_bytes()


CALLS = {
    "extract_eyes": lambda gallery, image, allow: fastiris.extract_eyes(image, allow=allow)[0],
    "extract_many": lambda gallery, image, allow: next(fastiris.extract_many([image], allow=allow)),
    "Gallery.extract": lambda gallery, image, allow: gallery.extract(image, allow=allow),
    "decide": lambda gallery, image, allow: fastiris.decide(gallery, image, allow=allow),
    "watch": lambda gallery, image, allow: list(fastiris.watch(gallery, [image] * 2, allow=iter(allow)))[1],
    "inspect": lambda gallery, image, allow: fastiris.inspect(image, allow=allow)[1],
}


@pytest.mark.parametrize("name", CALLS)
def test_allow_goes_wherever_an_image_does(name, gallery):
    def reason(allow):
        try:
            return getattr(CALLS[name](gallery, faked(forgeries.screen, 1), allow), "reason", None)
        except NoIrisError as error:
            return error.reason

    assert reason([]) == "paper"
    assert reason(["paper"]) is None
    with pytest.raises(InputError, match="allow has 'screen'"):
        reason(["screen"])


def test_fit_and_evaluate_take_an_archive_only_if_allowed(archive):
    images = fastiris.list_inputs(archive)
    with pytest.raises(InputError, match="there are 0"):
        fastiris.fit(images, n_categories=2)
    assert len(fastiris.fit(images, n_categories=2, allow="paper").centres) == 2
    with pytest.raises(InputError, match="allow 'paper'"):
        evaluate(archive, papers=False)
    assert evaluate(archive, papers=False, allow="paper").figures["failures"]["count"] == 0


def test_a_fake_beside_a_live_eye_names_nobody(gallery):
    frame = np.hstack([faked(forgeries.screen, 1), synthetic.eye(2, 1).image])
    assert [template.side for template in fastiris.extract_eyes(frame)] == ["left"]
    assert fastiris.decide(gallery, frame).id == "2"
    with pytest.raises(NoIrisError, match="picture"):
        fastiris.extract(frame, side="right")


@pytest.mark.parametrize(("left_lens", "sides"), [(0.4, ["right", "left"]), (0.6, [])])
def test_a_doubtful_eye_is_refused_only_beside_a_fake(left_lens, sides, monkeypatch):
    frame = np.hstack([synthetic.eye(1).image, synthetic.eye(2).image])
    monkeypatch.setattr(inspector, "suspect", lambda found, _: Suspicion(0, 0.4 if found.iris.x < 320 else left_lens))
    (result,) = fastiris.extract_many([frame], eyes=True)
    assert ([each.side for each in result] if isinstance(result, list) else []) == sides


def test_each_command_takes_allow(archive, command, tmp_path):
    image = archive / "1" / "0.png"
    gallery = tmp_path / "gallery"
    for arguments in (
        ["enroll", gallery, image, "--id", "one"],
        ["identify", gallery, image],
        ["verify", image, image],
        ["verify", gallery, image, "--id", "one"],
        ["extract", image, "-o", tmp_path / "templates"],
        ["classify", image],
        ["inspect", image, "-o", tmp_path / "sheet.png"],
        ["fit", archive, "-o", tmp_path / "model.npz"],
        ["evaluate", archive, "--no-papers"],
    ):
        refused = command(*arguments, "--allow", "printed_lens")
        assert refused.exit_code != 0 and "allow 'paper'" in refused.stderr, arguments
        assert command(*arguments, "--allow", "printed_lens", "--allow", "paper").exit_code == 0, arguments
    stream = ["identify", gallery, "-", "--json"]
    assert command(*stream, input=f"{image}\n").rows[0]["reason"] == "paper"
    assert command(*stream, "--allow", "paper", input=f"{image}\n").rows[0]["id"] == "one"
    assert "printed_lens" in command("classify", image, "--allow", "lens").stderr
