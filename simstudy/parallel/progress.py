"""A progress bar with the time left, on standard error."""

import sys
import threading
from typing import Any


def progress_bar(label: str, total: float, unit: str = "", shown: bool = True) -> Any:
    """Appears once the work has taken a moment. A log file gets an update every few seconds only."""
    from tqdm import tqdm

    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    counts = " {n:,}/{total:,} {unit}," if unit else ""
    tqdm.set_lock(_LOCK)  # the default is a semaphore between processes, which a kill would leak
    return tqdm(
        desc="".join(filter(str.isprintable, label)),
        total=total,
        disable=not shown,
        unit=unit,
        delay=0.3 if live else 3,
        mininterval=0.1 if live else 5,
        miniters=0,
        smoothing=0.05,
        leave=not live,
        bar_format="{desc} {percentage:3.0f}% |{bar:24}|" + counts + " {remaining} left",
    )


_LOCK = threading.RLock()
