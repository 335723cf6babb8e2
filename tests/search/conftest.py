import pytest

from fastiris.search import comparers, duplicate_list, ranking, scanning, sieve


@pytest.fixture(params=["as it is", "as if huge"])
def scale(request, monkeypatch):
    """Shrink the sizes from which a search samples or splits its work, so that a small gallery takes those paths."""
    if request.param == "as if huge":
        monkeypatch.setattr(ranking, "SAMPLE_ROWS", 256)
        monkeypatch.setattr(comparers.FullComparer, "part_rows", 256)
        monkeypatch.setattr(scanning, "PROBES_PER_PASS", 3)
        monkeypatch.setattr(scanning, "MOST_PIECE_ROWS", 512)
        for module in (comparers, duplicate_list, scanning, sieve):
            monkeypatch.setattr(module, "GATHERED_ROWS", 64)
