"""From the record of an episode to the `Alert` that people read."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from henka.kernel import Record, Records
from henka.monitor import alert
from henka.monitor.episode import Kind, told_as
from henka.monitor.roles import INVOLVED


def explain(
    episode: Record, roles: Records, variables: Sequence[str], detectors: Sequence[str], resolved_at: int | None
) -> alert.Alert:
    kind = Kind(told_as(episode))
    agreed = tuple(name for k, name in enumerate(detectors) if episode["detectors"] >> k & 1)
    came_back = resolved_at is not None and kind == Kind.SHIFT and episode["last_away"] < episode["back_at"]
    side, partner, blame, named = episode["side"], None, roles["blame"].copy(), [episode["variable"]]
    if kind == Kind.CORRELATION:
        named.append(episode["link"]["partner"])
        partner, change = variables[named[1]], episode["after"] - episode["before"]
        side = change if abs(change) >= alert.CHANGED_CORRELATION else side
    # Those that the sentence names lead.
    blame[named] = np.maximum(blame[named], 1.001 * np.delete(blame, named).max(initial=0.0))
    shares = zip(variables, (blame / blame.sum()).tolist(), strict=False)
    return alert.Alert(
        kind="pattern" if kind == Kind.MISFIT else cast(alert.Kind, kind.name.lower()),
        direction="up" if side > 0 else "down",
        score=float(episode["score"]),
        onset=int(episode["onset"]),
        fired_at=int(episode["fired_at"]),
        resolved_at=resolved_at,
        before=float(episode["before"]),
        after=float(episode["after"]),
        detectors=agreed or ("baseline",),
        variables=tuple(sorted(shares, key=lambda share: -share[1])),
        lasted=int(episode["back_at"] - episode["onset"]) if came_back else None,
        is_rate=bool(episode["is_rate"]) and kind != Kind.CORRELATION,
        variable=variables[episode["variable"]] if variables else None,
        partner=partner,
        others=0 if partner else int(np.count_nonzero(roles["part"] == INVOLVED)) - 1,
        is_misfit=kind == Kind.MISFIT,
    )
