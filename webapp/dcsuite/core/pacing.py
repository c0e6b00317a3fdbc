"""A limit on how often something happens, within this process."""

import math
import threading
import time

MAX_KEYS = 50_000


class Allowance:
    """Each key may do a third of a minute's worth at once, and gains it back evenly."""

    def __init__(self, per_minute: int) -> None:
        self._seconds_each = 60 / per_minute
        self._burst_seconds = max(20, 60 / per_minute)
        self._spent_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def wait_seconds(self, key: str) -> int:
        """Take one and return 0, or return how long it is until there is one."""
        with self._lock:
            now = time.monotonic()
            if len(self._spent_until) > MAX_KEYS:
                self._spent_until.clear()
            until = max(self._spent_until.get(key, now), now) + self._seconds_each
            over = until - now - self._burst_seconds
            if over > 1e-6:
                return math.ceil(over)
            self._spent_until[key] = until
            return 0
