"""The caller's lamp, guarded: its errors name nobody and end no loop, and it is never left on."""

import threading
import time
from collections.abc import Callable

from fastiris.door.video import log

STALL_S = 3.0  # by the wall clock: a lamp that has seen no frame for so long is switched off
RETRY_S = 1.0  # by the frames' time, for a lamp that would not go off


class Lamp:
    """`is_lit` is True from a step that worked until the lamp is switched off, or the camera stalls."""

    def __init__(self, switch: Callable[[bool], object]) -> None:
        self.is_lit = False
        self._switch = switch
        self._may_be_on = False
        self._lock = threading.RLock()
        self._has_gone_off = threading.Event()
        self._last_frame_at = 0.0
        self._retry_at_s = 0.0

    def _try(self, on: bool) -> bool:
        try:
            self._switch(on)
        except Exception as error:
            log.warning("the lamp could not be switched %s: %s", "on" if on else "off", error)
            return False
        return True

    def on(self) -> None:
        with self._lock:
            self._may_be_on = True
            self.is_lit = self._try(True)
            if not self.is_lit:
                self.off()
                return
            self._last_frame_at = time.monotonic()
            self._has_gone_off = threading.Event()
            threading.Thread(target=self._guard, args=[self._has_gone_off], name="fastiris lamp", daemon=True).start()

    def off(self) -> None:
        with self._lock:
            self.is_lit = False
            self._has_gone_off.set()
            if self._may_be_on:
                self._may_be_on = not self._try(False)

    def note_frame(self, time_s: float) -> None:
        """The camera still runs. If the lamp would not go off, try again."""
        self._last_frame_at = time.monotonic()
        if self._may_be_on and not self.is_lit and time_s >= self._retry_at_s:
            self._retry_at_s = time_s + RETRY_S
            self.off()

    def _guard(self, has_gone_off: threading.Event) -> None:
        """While the loop waits for a camera that has stalled, only another thread can switch the lamp off."""
        while not has_gone_off.wait(STALL_S / 4):
            with self._lock:
                if not has_gone_off.is_set() and time.monotonic() - self._last_frame_at > STALL_S:
                    self.off()
