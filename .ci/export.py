"""Usage: export.py LIMPID. On an exported model, onnxruntime gives what `limpid denoise` does."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

LIMPID = Path(sys.argv[1]).resolve()
rng = np.random.default_rng(0)


def limpid(folder, arguments):
    subprocess.run([LIMPID, *arguments.split(), "--quiet", "--force"], cwd=folder, check=True)


def waves(height, width, channels):
    y, x, c = np.ogrid[:height, :width, :channels]
    return 0.5 + 0.3 * np.sin(x / 9 + c) * np.cos(y / 7)


def save(path, image, sigma):
    image = (image + sigma * rng.standard_normal(image.shape)).astype(np.float32)
    np.save(path, image[None])
    return image


CASES = [
    # Flags, channels, and the noise on the training image.
    ("--noise gaussian:0.1 --arch unet:8x1,12,8x1", 1, 0),
    ("--noise gaussian:0.1 --arch unet:8x1,8x1", 3, 0),
    ("--noise clipped:0.1 --arch conv:16,8,8", 1, 0),
    ("--noise poisson:30 --arch conv:6,6 --loss mse", 3, 0),
    ("--arch unet:8x1", 1, 0.1),
]
onnxruntime.set_default_logger_severity(3)
for flags, channels, sigma in CASES:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save(folder / "train.npy", waves(120, 120, channels), sigma)
        limpid(folder, f"train train.npy {flags} --steps 40 --out model")
        limpid(folder, "export model --out model.onnx")
        session = onnxruntime.InferenceSession(folder / "model.onnx")
        worst = 0
        for height, width in [(128, 128), (101, 67), (6, 5), (700, 31)]:
            scene = waves(height, width, channels)
            scene[height // 2, 0] += 0 if "conv" in flags or height < 100 else 2
            image = save(folder / "noisy.npy", scene, 0.1)
            limpid(folder, "denoise noisy.npy --model model --out clean")
            theirs = session.run(None, {"image": image.transpose(2, 0, 1)[None]})[0]
            ours = np.load(folder / "clean/noisy.npy").transpose(0, 3, 1, 2)
            assert np.abs(ours - image.transpose(2, 0, 1)).max() > 0.01
            worst = max(worst, np.abs(theirs - ours).max())
        print(f"{flags}: onnxruntime is within {worst:.1e}")
        assert worst < 1e-4
