"""One measurement for qeserve and its peers, each in a process of its own. It needs Linux.

It reads JSON from standard input: `warm_up` and `pairs`, which are lists of pairs.
"""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path


def _peak_megabytes() -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def report(predict: Callable[[list], list[float]], **others: object) -> None:
    """Print the scores, pairs per second of CPU time, and peak memory, as a line of JSON."""
    given = json.load(sys.stdin)
    predict(given["warm_up"])
    loading = _peak_megabytes()
    Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
    started = time.process_time()
    scores = predict(given["pairs"])
    speed = len(scores) / (time.process_time() - started)
    memory = {"loading": loading, "scoring": _peak_megabytes()}
    print(json.dumps({"scores": scores, "speed": speed, **memory, **others}))
