"""The published OCR and voice models, at several shapes.

    published.py PUBLISHED FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from case import write_sets

published, out = map(Path, sys.argv[1:])
rng = np.random.default_rng(0)


def pages(batch, height, width):
    images = []
    for i in range(batch):
        image = Image.new("RGB", (width, height), "white")
        for top in range(6, height - 30, 48):
            ImageDraw.Draw(image).text((8 + 5 * i, top), "Adjoint reads 2048 words", "black", ImageFont.load_default(26))
        images.append(np.asarray(image, np.float32).transpose(2, 0, 1) / 127.5 - 1)
    return [np.stack(images)]


def voice(batch, samples, rate):
    """A vowel: harmonics of a pitch, strongest near two formants."""
    t, pitch = np.arange(samples) / rate, rng.uniform(100, 200, (batch, 1))
    strength = lambda f: np.exp(-(((f - 700) / 200) ** 2)) + np.exp(-(((f - 1200) / 250) ** 2)) + 0.05
    return sum(strength(k * pitch) * np.sin(2 * np.pi * k * pitch * t) for k in range(1, 18)).astype(np.float32) / 10


def state(batch, width):
    return rng.normal(0, 0.3, (2, batch, width)).astype(np.float32)


chunks = [[voice(b, n, rate), state(b, 128), np.array(rate)] for b, n, rate in [(1, 576, 16000), (1, 288, 8000), (3, 576, 16000)]]
old_chunks = [[voice(b, n, rate), np.array(rate), state(b, 64), state(b, 64)] for b, n, rate in [(1, 512, 16000), (2, 1536, 16000), (1, 512, 8000)]]
for name, feeds in {
    "ocr/assets/ch_PP-OCRv4_det_infer": [pages(1, 96, 320), pages(2, 160, 192), pages(1, 64, 64)],
    "ocr/assets/ch_PP-OCRv4_rec_infer": [pages(1, 48, 320), pages(2, 48, 100), pages(1, 48, 57)],
    "ocr/assets/ch_ppocr_mobile_v2.0_cls_infer": [pages(1, 48, 192), pages(3, 48, 100), pages(2, 61, 77)],
    "vad/dist/silero_vad_v5": chunks,
    "vad/dist/silero_vad_v6": chunks,
    "vad/dist/silero_vad_legacy": old_chunks,
}.items():
    folder = out / Path(name).name
    folder.mkdir(parents=True)
    (folder / "model.onnx").symlink_to(published / f"{name}.onnx")
    write_sets(folder, feeds)
