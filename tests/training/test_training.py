import numpy as np
import pytest
from click.testing import CliRunner

from fastiris import find_eyes
from fastiris.eye.networks import MAPS, WEIGHTS_FOLDER
from fastiris.kernels.network import Network

torch = pytest.importorskip("torch")
pytest.importorskip("cv2")

from training import lessons, networks, scenes  # noqa: E402
from training.__main__ import main  # noqa: E402
from training.canvas import Dice  # noqa: E402


def test_a_short_run_repeats_itself_and_gives_the_shipped_shapes(tmp_path):
    for run in "ab":
        CliRunner().invoke(main, ["--share", "0.0003", "--output", str(tmp_path / run)], catch_exceptions=False)
    for name in ("finder.npz", "outliner.npz", "inspector.npz"):
        first, second, shipped = (
            dict(np.load(each / name)) for each in (tmp_path / "a", tmp_path / "b", WEIGHTS_FOLDER)
        )
        assert first.keys() == shipped.keys() and np.array_equal(first["wiring"], shipped["wiring"])
        for key, values in first.items():
            assert values.shape == shipped[key].shape and np.isfinite(values).all()
            assert np.array_equal(values, second[key])


@pytest.mark.parametrize("layers", [networks.FINDER, networks.OUTLINER])
def test_our_kernel_answers_as_pytorch_does(layers):
    torch.manual_seed(0)
    network, pictures = networks.Network(layers), torch.randn(4, 1, 32, 48)
    for _ in range(20):  # gives the normalisation something to fold in
        network(pictures)
    ours = Network(network.export())(pictures[0, 0].numpy())
    np.testing.assert_allclose(ours, network.eval()(pictures)[0].detach().permute(1, 2, 0), atol=0.02)


def test_labels_follow_their_picture_through_a_viewpoint():
    for number in range(12):
        scene = scenes.draw_close_up(Dice(number))
        kind, pose = scene.subjects[0]
        if kind == scenes.Kind.OPEN:
            viewpoint = lessons.Viewpoint(Dice(number), scene, (80, 80), 0.6, shift_px=3)
            iris, moved = viewpoint.of_labels(scene.labels)[MAPS.index("iris")], viewpoint.of_pose(pose)
            centre = [2 * np.average(axis, weights=iris) + 0.5 for axis in np.indices(iris.shape)]
            assert centre == pytest.approx([moved.y, moved.x], abs=0.15)


def test_the_shipped_networks_find_what_is_drawn_and_nothing_else():
    right, open_eyes = 0, 0
    for number in range(60):
        scene = scenes.draw_close_up(Dice(99, number))
        (kind, pose), found = scene.subjects[0], find_eyes(scene.picture)
        assert kind == scenes.Kind.OPEN or not found
        open_eyes += kind == scenes.Kind.OPEN
        right += bool(found) and np.hypot(found[0].iris.x - pose.x, found[0].iris.y - pose.y) < 0.1 * pose.radius
    assert right > 0.7 * open_eyes  # some are drawn too poor to use
