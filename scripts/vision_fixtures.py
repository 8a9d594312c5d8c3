"""Writes nn/vision/testdata with Pillow and torchvision.

files/ holds one drawing in the forms that cameras, phones and editors save. files.safetensors has
what Pillow shows for each: upright, in RGBA. transforms.safetensors has torchvision's results.

Usage: python scripts/vision_fixtures.py
"""

import io
import pathlib
import struct
import zlib

import numpy as np
import safetensors.torch
import torch
import torchvision.transforms.v2.functional as F
import torchvision.utils
from PIL import Image, ImageCms, ImageOps

OUT = pathlib.Path(__file__).resolve().parent.parent / "nn/vision/testdata"
HEIGHT, WIDTH = 13, 19  # odd, so that JPEG's blocks and halved colours overhang
shown = {}


def drawing():
    """Gradients with a few hard edges between colours, and no symmetry."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    pixels = np.stack([13 * x, 19 * y, 255 - 7 * (x + y), 255 - 14 * x], -1).astype(np.uint8)
    pixels[1:6, 2:7, :3] = 250, 10, 20
    pixels[8:, 11:16, :3] = 0, 40, 255
    return Image.fromarray(pixels)


def keep(name, content, pixels=None):
    (OUT / "files" / name).write_bytes(content)
    if pixels is None:
        pixels = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGBA")
    shown[name] = torch.from_numpy(np.array(pixels)).permute(2, 0, 1).contiguous()


def encoded(name, picture, **options):
    content = io.BytesIO()
    picture.save(content, Image.registered_extensions()[pathlib.Path(name).suffix], **options)
    return content.getvalue()


def save(name, picture, **options):
    keep(name, encoded(name, picture, **options))


def exif(orientation, endian=">"):
    notes = Image.Exif()
    notes.endian = endian
    notes[0x010F], notes[0x0112] = "A camera", orientation
    return notes.tobytes()


def deep_png(name, samples, colour_type):
    """Pillow neither writes 16-bit colour nor scales 16-bit grey, so this follows PNG's specification."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, 16, colour_type, 0, 0, 0)
    content = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    rgba = np.full((HEIGHT, WIDTH, 4), 65535, np.float32)
    rgba[..., : max(samples.shape[-1], 3)] = samples
    keep(name, content, rgba / 65535)


def files():
    rgba = drawing()
    rgb = rgba.convert("RGB")
    for name, subsampling in {"444": 0, "422": 1, "420": 2}.items():
        save(f"colour{name}.jpg", rgb, quality=90, subsampling=subsampling)
    save("progressive.jpg", rgb, progressive=True)
    save("restarts.jpg", rgb, restart_marker_blocks=1, optimize=True)
    save("rgb.jpg", rgb, keep_rgb=True)
    save("grey.jpg", rgb.convert("L"))
    cmyk = np.array(rgb.convert("CMYK"))
    cmyk[..., 3] = 9 * np.arange(HEIGHT)[:, None]
    save("cmyk.jpg", Image.frombytes("CMYK", rgb.size, cmyk.tobytes()), quality=90)
    for orientation in range(1, 9):
        save(f"turned{orientation}.jpg", rgb, exif=exif(orientation, "<>"[orientation % 2]), optimize=True)
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    profile[24:36] = bytes(12)  # its date
    save("profile.jpg", rgb, exif=exif(6), icc_profile=bytes(profile), comment="A comment")
    turned = encoded("a.jpg", rgb, exif=exif(6))
    xmp = b"http://ns.adobe.com/xap/1.0/\0<x:xmpmeta xmlns:x='adobe:ns:meta/'/>"
    keep("xmp-before-exif.jpg", turned[:2] + b"\xff\xe1" + struct.pack(">H", len(xmp) + 2) + xmp + turned[2:])
    keep("padding-before-exif.jpg", turned.replace(b"\xff\xe1", b"\0\0\0\xff\xff\xe1", 1))
    # An entry of no known type and a pointer to nowhere come before the orientation.
    entries = struct.pack(">H" + 3 * "HHII" + "I", 3, 0x010F, 0, 1, 0, 0x8769, 4, 1, 99999, 0x0112, 4, 1, 6, 0)
    save("damaged-exif.jpg", rgb, exif=b"Exif\0\0MM\0*\0\0\0\x08" + entries)
    keep("video-appended.jpg", turned + b"\0\0\0\x18ftypmp42" + bytes(40))
    keep("two-pictures.jpg", encoded("a.mpo", rgb, save_all=True, append_images=[ImageOps.invert(rgb)], exif=exif(8)))
    keep("png-by-another-name.jpg", encoded("a.png", rgb))

    for name, mode in {"colour": "RGB", "alpha": "RGBA", "grey": "L", "grey-alpha": "LA", "two-tone": "1"}.items():
        save(f"{name}.png", rgba.convert(mode))
    save("palette.png", rgb.quantize(12), bits=4)
    save("palette-alpha.png", rgba.quantize(32))
    save("colour-key.png", rgb, transparency=(250, 10, 20))
    save("turned.png", rgb, exif=exif(6))
    early = encoded("a.png", rgb, exif=exif(8))
    start, end = early.index(b"eXIf") - 4, early.index(b"IDAT") - 4
    keep("exif-after-pixels.png", early[:start] + early[end:-12] + early[start:end] + early[-12:])
    save("animated.png", rgb, save_all=True, append_images=[ImageOps.invert(rgb)])
    deep = np.array(rgba).astype(np.uint16) * 256 + np.arange(WIDTH, dtype=np.uint16)[:, None] * 11
    deep_png("grey16.png", deep[..., :1], 0)
    deep_png("colour16.png", deep[..., :3], 2)
    deep_png("alpha16.png", deep, 6)

    save("lossless.webp", rgba, lossless=True, exact=True)
    save("lossy.webp", rgb, quality=90)
    save("lossy-alpha.webp", rgba, quality=90)
    save("turned.webp", rgb, lossless=True, exif=exif(6))
    save("colour.bmp", rgb)
    save("colour.tif", rgb, compression="tiff_lzw")
    save("turned.tif", rgb, tiffinfo={0x0112: 3})
    save("animated.gif", rgb, save_all=True, append_images=[ImageOps.invert(rgb)])
    shown["palette.png labels"] = torch.from_numpy(np.array(Image.open(OUT / "files/palette.png")))
    shown["colour.png grey"] = torch.from_numpy(np.array(rgb.convert("L")))[None]
    safetensors.torch.save_file(shown, OUT / "files.safetensors")


def transforms():
    torch.manual_seed(0)
    noise = torch.randint(0, 256, (3, 21, 30), dtype=torch.uint8)
    small = noise[:, :7, :10].contiguous()
    small[:, 0, :3] = torch.tensor([0, 128, 255])  # greys have no hue
    small[:, 1, :3] = torch.tensor([[200, 200, 10], [200, 10, 200], [10, 200, 200]])
    floats = small / 255
    results = {"noise": noise, "small": small}
    filters = {"bilinear": "BILINEAR", "bicubic": "BICUBIC", "nearest": "NEAREST_EXACT"}
    for name, mode in filters.items():
        mode = F.InterpolationMode[mode]
        for size in (8, 11), (21, 7), (5, 30), (26, 17), (2, 3), (9, 41):
            results["resize %s uint8 %d %d" % (name, *size)] = F.resize(noise, size, mode)
        for size in (3, 4), (9, 13):
            results["resize %s float32 %d %d" % (name, *size)] = F.resize(floats, size, mode)
    results["shorter wide"] = F.resize(noise, 9)
    results["shorter tall"] = F.resize(noise.mT, 9)
    for size in (4, 5), (2, 7), (10, 13), (8, 4):
        results["centre %d %d" % size] = F.center_crop(small, size)
    results["crop"] = F.crop(small, -2, 6, 5, 8)
    results["normalize"] = F.normalize(floats, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    for factor in 0.4, 1.7:
        for name in "brightness", "contrast", "saturation":
            results[f"{name} {factor}"] = getattr(F, "adjust_" + name)(floats, factor)
    for turns in -0.5, -0.13, 0.31:
        results[f"hue {turns}"] = F.adjust_hue(floats, turns)
    results["grid"] = torchvision.utils.make_grid(torch.stack([small + i for i in range(5)]), 3)
    safetensors.torch.save_file({k: v.contiguous().clone() for k, v in results.items()}, OUT / "transforms.safetensors")


(OUT / "files").mkdir(parents=True, exist_ok=True)
files()
transforms()
