"""Runs river's drift detectors for `cargo xtask bench drift`.

Prints river's version, then answers each line of JSON on standard input with one of its own.
A request names a detector, its settings, a file of little-endian doubles, and the lengths of
the streams that lie end to end in that file. Each stream gets a fresh detector.
"""

import json
import sys
import time

import numpy as np
import river
from river import drift


def answer(request):
    name = request["class"]
    detector_class = getattr(drift, name, None) or getattr(drift.binary, name)
    values = np.fromfile(request["file"], dtype="<f8")
    if name == "FHDDM":
        # It looks for a fall in accuracy, where the others look for a rise in errors.
        values = 1 - values

    alarms, seconds = [], 0.0
    for stream in np.split(values, np.cumsum(request["lengths"])[:-1]):
        # Plain floats and a bound method are river's quickest path.
        stream = stream.tolist()
        detector = detector_class(**request["settings"])
        update, found = detector.update, []
        start = time.perf_counter()
        for index, value in enumerate(stream):
            update(value)
            if detector.drift_detected:
                found.append(index)
        seconds += time.perf_counter() - start
        alarms.append([{"index": index} for index in found])
    return {"alarms": alarms, "seconds": seconds}


if __name__ == "__main__":
    print(json.dumps(river.__version__), flush=True)
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
