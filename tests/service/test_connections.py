"""Which connections count as idle. test_server.py has real ones."""

from types import SimpleNamespace

import pytest

from fastiris.service import connections


class StandIn:
    def __init__(self, owner):
        self.owner = owner
        self.is_dropped = False
        owner._open.add(self)

    def drop(self):
        self.is_dropped = True
        self.owner.forget(self)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(connections, "time", clock)
    return clock


def test_a_long_answer_lasts_while_it_is_read_but_holds_up_no_stop(clock):
    table = connections.Connections(config=None, server_state=None)
    reading = StandIn(table)
    stalled = StandIn(table)
    table.note_downloading(reading)
    table.note_downloading(stalled)
    for _ in range(3):
        clock.now += 60
        table.note_downloading(reading)
        table.drop_idle(75)
    assert stalled.is_dropped and not reading.is_dropped
    table.drop_transferring()
    assert reading.is_dropped
