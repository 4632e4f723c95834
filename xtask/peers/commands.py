#!/usr/bin/env python3
"""Times the `limpid` command on made-up inputs of several sizes. Prints a Markdown table.

    commands.py target/release/limpid [WORD ...]

With words, only the rows whose names hold one of them run. It needs NumPy, Pillow, tifffile and GNU time.
"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

LIMPID, WORDS = Path(sys.argv[1]).resolve(), sys.argv[2:]
rng = np.random.default_rng(0)


def scene(height, width, peak=255, sigma=0.08):
    y, x = np.ogrid[:height, :width]
    waves = np.sin(x / 11, dtype=np.float32) * np.cos(y / 17, dtype=np.float32)
    image = 0.5 + 0.25 * waves + sigma * rng.standard_normal((height, width), np.float32)
    return (image.clip(0, 1) * peak).astype(np.uint8 if peak == 255 else np.uint16)


def pngs(count, side):
    def make(path):
        path.mkdir()
        for n in range(count):
            Image.fromarray(scene(side(), side())).save(path / f"{n}.png", compress_level=1)

    return make


def tiff(side, compression=None):
    return lambda path: tifffile.imwrite(path, scene(side, side, 4095), compression=compression)


def colour(height, width, **noise):
    return Image.fromarray(np.dstack([np.roll(scene(height, width, **noise), 9 * n, 1) for n in range(3)]))


def table(rows):
    def make(path):
        values = rng.standard_normal((rows, 5)) @ rng.standard_normal((5, 20)) + 0.3 * rng.standard_normal((rows, 20))
        label = values[:, :3].argmax(1)
        values[rng.random(values.shape) < 0.05] = np.nan
        header = ",".join([*(f"x{n}" for n in range(20)), "label"])
        np.savetxt(path, np.column_stack([values, label]), ["%.3f"] * 20 + ["c%d"], ",", header=header, comments="")

    return make


INPUTS = {
    "clean.png": lambda path: Image.fromarray(scene(512, 512, sigma=0)).save(path),
    "256.png": lambda path: Image.fromarray(scene(256, 256)).save(path),
    "colour.jpg": lambda path: colour(3000, 4000).save(path, quality=95),
    "clean-colour.png": lambda path: colour(512, 512, sigma=0).save(path),
    "1000.tif": tiff(1000),
    "3162.tif": tiff(3162),
    "3162-zip.tif": tiff(3162, "zlib"),
    "10000.tif": tiff(10000),
    "500": pngs(500, lambda: 64),
    "5000": pngs(5000, lambda: 64),
    "mixed": pngs(5000, lambda: rng.integers(32, 97)),
    "1k.csv": table(1000),
    "100k.csv": table(100_000),
    "images.model": lambda path: run("train clean.png --noise gaussian:0.08 --arch unet --steps 30 -o images.model"),
    "colour.model": lambda path: run("train clean-colour.png --noise gaussian:0.08 --arch unet --steps 30 -o colour.model"),
    "table.model": lambda path: run("train 1k.csv --label label --jobs impute,score,encode -o table.model"),
}
APPLY = "-m images.model -o out"
TRAIN = "train clean.png --noise gaussian:0.1 --arch unet --steps 200 -o out.model"
ROWS = [
    ("Start", "info images.model"),
    ("Export", "export images.model -o out.onnx"),
    *(("Apply", f"denoise {name} {APPLY}") for name in "256.png 1000.tif 3162.tif 3162-zip.tif 10000.tif colour.jpg 500 5000 mixed".split()),
    ("Apply", "denoise colour.jpg -m colour.model -o out"),
    ("Apply and evaluate", f"denoise 3162.tif {APPLY} --reference 3162.tif --report out.html"),
    ("Learn and apply", "denoise 256.png -o out"),
    ("Learn and apply", "denoise 5000 -o out --seconds 5"),
    *(("Optimizer", f"{TRAIN} --optimizer {name}") for name in "soap saosa adam sgd".split()),
    *(("Sampler", f"{TRAIN} --sampler {name}") for name in "uniform pods".split()),
    ("One thread", f"{TRAIN} --threads 1"),
    ("Beside a busy process", TRAIN),
    *(("Learn a table", f"{job} {size}.csv -o out.csv") for job in ("impute", "score", "encode") for size in ("1k", "100k")),
    *(("Apply to a table", f"{job} 100k.csv -m table.model -o out.csv") for job in ("impute", "score", "encode", "classify")),
]


def run(arguments):
    """The seconds and the peak megabytes."""
    words = shlex.split(arguments)
    for name in words[1:]:
        if name in INPUTS and not (folder / name).exists() and words[words.index(name) - 1] != "-o":
            INPUTS[name](folder / name)
    force = ["--force"] if "-o" in words else []
    subprocess.run(["rm", "-rf", "out"], cwd=folder, check=True)
    command = ["time", "-f", "%e %M", LIMPID, *words, *force, "--quiet"]
    result = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    seconds, kilobytes = result.stderr.split()[-2:]
    return float(seconds), int(kilobytes) / 1024


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    print("| What | `limpid ...` | Seconds | MB |\n| --- | --- | ---: | ---: |")
    for what, arguments in ROWS:
        if WORDS and not any(word in f"{what} {arguments}" for word in WORDS):
            continue
        busy = "busy" in what and subprocess.Popen([sys.executable, "-c", "while True: pass"])
        try:
            seconds, megabytes = run(arguments)
        finally:
            busy and busy.kill()
        shown = arguments.replace(TRAIN, "train ...").replace(APPLY, "-m ...").replace(" -o out.csv", "")
        print(f"| {what} | `{shown}` | {seconds:.2f} | {megabytes:.0f} |", flush=True)
