"""VGG-16's last convolution, and max-pooling of boxes from it."""

import hashlib

import numpy as np

from rose_ros import pixels
from rose_ros.errors import RoseError, needs
from rose_ros.features.weights import VGG, fetch
from rose_ros.records import Floats, Image
from rose_ros.settings import Settings

STRIDE = 16  # px a cell
MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255


class Vgg:
    def __init__(self, settings: Settings) -> None:
        with needs("paper"):
            import torch
            from torchvision.models import vgg16
        from safetensors import safe_open

        torch.set_num_threads(settings.threads)
        if settings.device == "cuda" and not torch.cuda.is_available():
            raise RoseError("device is 'cuda', but torch finds no CUDA device; use 'auto' or 'cpu'")
        self._device = "cuda" if settings.device != "cpu" and torch.cuda.is_available() else "cpu"
        # Without the instruction, bf16 is emulated and slower than fp32.
        native = self._device == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        self._dtype = torch.bfloat16 if native else torch.float32

        with torch.device("meta"):  # the classifier's 500 MB are never allocated
            layers = vgg16().features[:-1]
        with safe_open(fetch(VGG, settings.weights), "pt") as file:
            state = {name: file.get_tensor(f"features.{name}") for name in layers.state_dict()}
        self.digest = hashlib.sha256(b"".join(tensor.numpy().tobytes() for tensor in state.values())).hexdigest()[:16]
        layers.load_state_dict(state, assign=True)
        self._layers = layers.to(self._device, self._dtype, memory_format=torch.channels_last).eval()

    def cells(self, image: Image) -> Floats:
        """Sides in whole STRIDEs -> (height / STRIDE, width / STRIDE, 512), after the rectifier."""
        import torch

        batch = torch.from_numpy((image - MEAN) / SPREAD)[None].permute(0, 3, 1, 2)
        with torch.inference_mode():
            cells: Floats = self._layers(batch.to(self._device, self._dtype))[0].permute(1, 2, 0).float().cpu().numpy()
        return cells


def resize(image: Image, side: float) -> Image:
    """To `side` px on the longer side, and whole STRIDEs on both."""
    scale = side / max(image.shape[:2])
    height, width = (STRIDE * max(1, round(length * scale / STRIDE)) for length in image.shape[:2])
    return pixels.resize(image, width, height)


def max_pool(cells: Floats, boxes: Floats) -> Floats:
    """(h, w, d) and (n, 4) fractions -> (n, d): the maximum over the cells centred in each box, at least one."""
    size = np.array(cells.shape[1::-1])
    first = np.minimum(np.rint(boxes[:, :2] * size), size - 1).astype(int)
    last = np.maximum(np.rint(boxes[:, 2:] * size), first + 1).astype(int)
    return np.stack([cells[y0:y1, x0:x1].max(axis=(0, 1)) for (x0, y0), (x1, y1) in zip(first, last, strict=True)])
