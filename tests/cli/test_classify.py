"""fastiris fit and classify"""

import fastiris


def test_fit_and_classify(command, eye_folder, tmp_path):
    assert command("fit", eye_folder, "-o", tmp_path / "model", "--categories", 2).exit_code == 0
    rows = command("classify", eye_folder, "--model", tmp_path / "model", "--json").rows
    assert len(rows) == 48 and {row["category"] for row in rows} == {1, 2}
    classifier = fastiris.FractalClassifier(tuple(fastiris.Model.load(tmp_path / "model").thresholds))
    strips = [fastiris.normalize(row["path"], fastiris.segment(row["path"])) for row in rows]
    expected = classifier.predict(strips).tolist()
    assert [row["fractal_category"] for row in rows] == expected and len(set(expected)) > 1
    result = command("fit", eye_folder, "-o", tmp_path / "other", "--id-pattern", r"eye(\d\d)")
    assert result.exit_code == 2 and "different eyes" in result.stderr
