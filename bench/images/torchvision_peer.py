"""For each line "PIPELINE DECODER", runs an epoch of torchvision's loader and prints its pictures a second."""

import functools
import sys
import time

import torch
from torchvision import datasets, io
from torchvision.transforms import v2

root, workers, batch_size = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
cropped = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()]
normalized = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
PIPELINES = [[v2.CenterCrop(8), v2.ToImage()], cropped + normalized, [*cropped, v2.ColorJitter(0.4, 0.4, 0.4, 0.1), *normalized]]
DECODERS = {"pillow": datasets.folder.pil_loader, "native": functools.partial(io.decode_image, mode="RGB")}


@functools.lru_cache(maxsize=len(DECODERS))
def loader(pipeline, decoder):
    """The workers stay, so that only the first epoch pays for starting them."""
    dataset = datasets.ImageFolder(root, v2.Compose(PIPELINES[int(pipeline)]), loader=DECODERS[decoder])
    return torch.utils.data.DataLoader(dataset, batch_size, shuffle=True, num_workers=workers, persistent_workers=True, multiprocessing_context="fork")


for line in sys.stdin:
    batches, start = loader(*line.split()), time.perf_counter()
    count = sum(len(labels) for _, labels in batches)
    print(count / (time.perf_counter() - start), flush=True)
