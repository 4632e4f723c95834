"""Usage: export.py LIMPID. On an exported model, onnxruntime gives what the command does."""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

LIMPID = Path(sys.argv[1]).resolve()
rng = np.random.default_rng(0)


def limpid(folder, arguments, **options):
    return subprocess.run([LIMPID, *arguments.split(), "--quiet", "--force"], cwd=folder, check=True, **options)


def exported(folder, training):
    limpid(folder, f"train {training} --steps 40 --out model")
    limpid(folder, "export model --out model.onnx")
    return onnxruntime.InferenceSession(folder / "model.onnx")


def waves(height, width, channels):
    y, x, c = np.ogrid[:height, :width, :channels]
    return 0.5 + 0.3 * np.sin(x / 9 + c) * np.cos(y / 7)


def save(path, image, sigma):
    image = (image + sigma * rng.standard_normal(image.shape)).astype(np.float32)
    np.save(path, image[None])
    return image


def check_images(folder, flags, channels, sigma):
    """`sigma` is the noise on the training image."""
    save(folder / "train.npy", waves(120, 120, channels), sigma)
    session = exported(folder, f"train.npy {flags}")
    for height, width in [(128, 128), (101, 67), (6, 5), (700, 31)]:
        scene = waves(height, width, channels)
        scene[height // 2, 0] += 0 if "conv" in flags or height < 100 else 2
        image = save(folder / "noisy.npy", scene, 0.1)
        limpid(folder, "denoise noisy.npy --model model --out clean")
        theirs = session.run(None, {"image": image.transpose(2, 0, 1)[None]})[0]
        ours = np.load(folder / "clean/noisy.npy").transpose(0, 3, 1, 2)
        assert np.abs(ours - image.transpose(2, 0, 1)).max() > 0.01
        yield np.abs(theirs - ours).max()


def check_channel_noise(folder, channels, sigmas):
    """The command measures each channel's noise, and the graph is told. A channel without is blank."""
    save(folder / "train.npy", waves(120, 120, channels), 0)
    session = exported(folder, "train.npy --noise gaussian:0.1 --arch unet:8x1")
    sigmas = np.array(sigmas)
    image = save(folder / "noisy.npy", waves(128, 128, 3) * (sigmas > 0), sigmas).transpose(2, 0, 1)[None]
    said = limpid(folder, "denoise noisy.npy --model model --out clean --json", stdout=subprocess.PIPE)
    measured = np.float32(json.loads(said.stdout)["files"][0]["channel_noise"])
    assert np.allclose(measured, sigmas, rtol=0.15)
    theirs = session.run(None, {"image": image, "channel_noise": measured})[0]
    yield np.abs(theirs - np.load(folder / "clean/noisy.npy").transpose(0, 3, 1, 2)).max()


def save_table(path, rows, numbers, levels, strange):
    """Columns of texts that follow one cause, a tenth of them gaps. `levels` counts those of each
    category. A `strange` table also has unseen categories and far numbers."""
    cause = rng.random(rows)
    table = {"label": np.array(["low", "middle", "h\u00f6ch"])[(3 * cause).astype(int)]}
    for at in range(max(numbers, len(levels))):
        if at < len(levels):
            level = (levels[at] * (cause + 0.2 * rng.random(rows))).astype(int)
            level[: 9 * strange] += 10**6
            table[f"c{at}"] = np.char.add("k", level.astype(str))
        if at < numbers:
            values = np.sin((at + 1) * cause) + 0.1 * rng.standard_normal(rows)
            values[5 : 15 * strange] *= 10.0 ** (at % 5)
            # The second is too far from 0 for single precision, and the third is constant.
            table[f"n{at}"] = {1: values + 1e9, 2: np.full(rows, 7.0)}.get(at, values).astype(str)
    for name in list(table)[1:]:
        table[name] = np.where(rng.random(rows) < 0.1, "", table[name])
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(table), *zip(*table.values())])
    return table


def check_tables(folder, flags, rows, numbers, levels):
    save_table(folder / "train.csv", rows, numbers, levels, strange=False)
    session = exported(folder, f"train.csv --label label --jobs score,encode {flags}")
    about = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    table = save_table(folder / "new.csv", 300, numbers, levels, strange=True)
    feed = {}
    for given in session.get_inputs():
        cells = np.stack([table[name] for name in about[given.name]], axis=1)
        gaps = np.where(cells == "", "nan", cells)
        feed[given.name] = gaps.astype(float) if given.name == "numbers" else np.vstack([cells[:150], gaps[150:]])
    theirs = dict(zip([output.name for output in session.get_outputs()], session.run(None, feed)))
    ours = {}
    for job in ["score", "encode", "classify"]:
        limpid(folder, f"{job} new.csv --model model --out out.csv", stderr=subprocess.DEVNULL)
        with open(folder / "out.csv", newline="", encoding="utf-8") as file:
            ours |= {name: np.array(cells) for name, *cells in zip(*csv.reader(file))}
    assert (theirs["predicted"] == ours["predicted_label"]).all() and len(set(theirs["predicted"])) == 3
    assert (np.array(about["classes"])[theirs["probabilities"].argmax(1)] == theirs["predicted"]).all()
    yield np.abs(theirs["probabilities"].sum(1) - 1).max()
    ours["codes"] = np.stack([cells for name, cells in ours.items() if name.startswith("code_")], axis=1)
    for name in ["anomaly_score", "codes", "probability"]:
        expected = ours[name].astype(float)
        assert expected.shape == theirs[name].shape and expected.std() > 0.01
        # A score has no upper bound, so above 1 its error is relative.
        unit = np.maximum(expected, 1) if name == "anomaly_score" else 1
        yield (np.abs(theirs[name] - expected) / unit).max()


CASES = [
    (check_images, "--noise gaussian:0.1 --arch unet:8x1,12,8x1", 1, 0),
    (check_images, "--noise gaussian:0.1 --arch unet:8x1,8x1", 3, 0),
    (check_images, "--noise clipped:0.1 --arch conv:16,8,8", 1, 0),
    (check_images, "--noise poisson:30 --arch conv:6,6 --loss mse", 3, 0),
    (check_images, "--arch unet:8x1", 1, 0.1),
    (check_channel_noise, 3, [0.02, 0.05, 0.2]),
    (check_channel_noise, 1, [0.03, 0, 0.2]),
    (check_tables, "--dims 3", 400, 4, [2, 7]),
    (check_tables, "--arch dense:16,8,16", 400, 11, [3, 12, 2]),
    # No numbers; no categories, nor flags for gaps; and more levels than outputs.
    (check_tables, "--dims 1", 400, 0, [4, 5]),
    (check_tables, "--arch dense:16", 200, 210, []),
    (check_tables, "--arch dense:16", 5000, 1, [1100]),
]
onnxruntime.set_default_logger_severity(3)
for check, *case in CASES:
    with tempfile.TemporaryDirectory() as name:
        worst = np.max(list(check(Path(name), *case)))
    print(f"{check.__name__}{tuple(case)}: onnxruntime is within {worst:.1e}")
    assert worst < 1e-4
