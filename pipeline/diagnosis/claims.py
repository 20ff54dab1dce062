"""Cache misses and panics name no function, so each is given to the cold start that follows it."""

from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from pipeline.diagnosis.starts import Start


@dataclass
class Claims:
    """Sets one field of each start: True, False, or None where another function's start fits as well."""

    attribute: Literal["missed", "panicked"]
    usual: float
    """A start follows its line within this many seconds, as a rule."""
    latest: float
    """And within this many at worst."""
    _waiting: deque[float] = field(default_factory=lambda: deque(maxlen=1000))
    _taken: deque[tuple[float, str, Start]] = field(default_factory=lambda: deque(maxlen=100))

    def offer(self, at: float) -> None:
        self._waiting.append(at)

    def withdraw(self) -> None:
        """A request ended without a cold start."""
        if self._waiting:
            self._waiting.popleft()

    def settle(self, function: str, start: Start) -> None:
        while self._waiting and not 0 <= start.at - self._waiting[0] <= self.latest:
            self._waiting.popleft()
        while self._taken and not 0 <= start.at - self._taken[0][0] <= self.usual:
            self._taken.popleft()
        if self._waiting:
            self._taken.append((self._waiting.popleft(), function, start))
            setattr(start, self.attribute, True)
            return
        rivals = [other for _, owner, other in self._taken if owner != function]
        for rival in rivals:
            setattr(rival, self.attribute, None)
        setattr(start, self.attribute, None if rivals else False)
