"""SigLIP on ONNX Runtime: phrases, images and parts of images as unit rows of one space."""

import numpy as np
from sentencepiece import SentencePieceProcessor

from rose_ros import pixels
from rose_ros.errors import RoseError
from rose_ros.features import onnx_session, weights
from rose_ros.features.dino.backbone import resampling
from rose_ros.features.words.text import plain
from rose_ros.features.words.towers import find_towers
from rose_ros.records import Floats, Image
from rose_ros.settings import Settings
from rose_ros.vectors import unit

TOKENS, END = 64, 1  # a text is padded to this length with this token, as in training
PATCH, GRID = 16, 14  # px, and patches across the images it was trained on
SCALE = 117.33  # from a cosine to SigLIP's own log odds


class Siglip:
    """Runs in int8 on the CPU. Safe to share between threads."""

    def __init__(self, settings: Settings, progress: weights.Progress | None = None) -> None:
        towers = find_towers(settings.weights, progress)
        pieces = weights.fetch(weights.SIGLIP, settings.weights, weights.PIECES)
        self._pieces = SentencePieceProcessor(model_proto=pieces.read_bytes())
        self._text, self._vision = (onnx_session.start(tower, settings.threads) for tower in towers)

    def phrase(self, text: str) -> Floats:
        """(768,)"""
        tokens = self._pieces.encode(plain(text))
        if len(tokens) >= TOKENS:
            raise RoseError(f"the phrase has {len(tokens)} word pieces, and the most is {TOKENS - 1}; shorten it")
        return unit(self._text.run(None, {"tokens": np.array([tokens + [END] * (TOKENS - len(tokens))])})[0][0])

    def image(self, image: Image, masks: Floats) -> Floats:
        """(m, rows, columns) masks over the image -> (m, 768): what each shows, seen in the context of the whole.

        The masks' grid is that of the patches. One of all ones on 14x14 gives SigLIP's usual embedding.
        """
        count, rows, columns = masks.shape
        scaled = pixels.resize(np.ascontiguousarray(image), columns * PATCH, rows * PATCH)
        patches = scaled.reshape(rows, PATCH, columns, -1).transpose(0, 2, 1, 3).reshape(1, rows * columns, -1)
        inputs = {
            "patches": patches / np.float32(127.5) - 1,
            "resampling": np.kron(resampling(GRID, rows), resampling(GRID, columns)),
            "masks": np.log(masks + 1e-9, dtype=np.float32).reshape(1, 1, count, -1),
        }
        return unit(self._vision.run(None, inputs)[0][0])
