"""A phrase as a query for stored regions, and as what an embedding is compared with."""

import numpy as np

from rose_ros.features.dino import background
from rose_ros.features.protocol import Query
from rose_ros.features.words import space
from rose_ros.features.words.siglip import SCALE, Siglip
from rose_ros.features.words.text import COLOURS, colours_of
from rose_ros.records import Floats
from rose_ros.vectors import unit

SYNONYM = 0.5  # cosine, less the mean name: a thing this close to the phrase is no rival of it
COLOUR_WEIGHT = 0.5  # of a colour's own embedding, which would else find anything of that colour
ZOOM_HANDICAP = 1.5  # zoomed regions are many and lack context, so chance favours them
CLOSE = 24  # regions of a clip, the best by the linear map, that the network scores too
LEAD, WRONG_COLOUR = 0.6, 0.6  # of a score, for each of SigLIP's log odds
EXPANSION = 2.0  # the weight of the examples' direction against the phrase's own
LEAST_EXAMPLE, SURE_EXAMPLE = -1.0, 3.0  # scores between which an example comes to count in full
LIFT = 1.5  # an error ignores the sign of a product, so the unlike must not be far under zero


class Phrase:
    """Scores are in standard deviations of ordinary regions."""

    def __init__(self, siglip: Siglip, text: str) -> None:
        self.siglip, self._space = siglip, space.shipped()
        self.colours, kind = colours_of(text)
        name, things, hues = siglip.phrase(kind), self._space.things, self._space.colours
        self.embedding: Floats = name - things.mean(axis=0)
        rivals = things[unit(things - things.mean(axis=0)) @ unit(self.embedding) < SYNONYM]
        if self.colours:
            self.embedding += COLOUR_WEIGHT * (hues[self.colours].mean(axis=0) - hues.mean(axis=0))
        self._texts = np.vstack([self.embedding, name, hues, rivals])
        self._predict = self._space.predictor(self._texts)
        self._spread = self._space.spread(linear := self._space.map @ self.embedding)
        self._handicap = ZOOM_HANDICAP * self._space.centred(self._space.zoomed)
        self.direction: Floats = self._space.centred(linear / self._spread) - self._handicap

    def scores(self, regions: Floats) -> Floats:
        """(n, d) of one clip -> (n,). A region loses as far as another thing or colour explains it better."""
        scores: Floats = regions @ self.direction
        close = np.argsort(-scores)[:CLOSE]
        products = self._predict(regions[close])
        lead, colour = self._leads(products)
        own = (products[:, 0] - self._space.usual @ self.embedding) / self._spread - regions[close] @ self._handicap
        own += LEAD * np.minimum(lead, 0) + WRONG_COLOUR * np.minimum(colour, 0)
        scores += min(0, np.median(own - scores[close]))
        scores[close] = own
        return scores

    def query(self, examples: Floats | None = None) -> Query:
        """To rank clips with. (n, d) regions that score well expand it: they say what the thing looks like here."""
        direction = self.direction
        if examples is not None:
            trust = np.interp(self.scores(examples), (LEAST_EXAMPLE, SURE_EXAMPLE), (0, 1)).astype(np.float32)
            if trust.any():
                (alike,) = background.discriminants(unit(trust @ examples)[None])
                direction = direction + EXPANSION * trust.max() * self._space.centred(alike / self._space.spread(alike))
        return Query(unit(direction + LIFT * self._space.constant)[None], np.ones(1, np.float32))

    def measure(self, shown: Floats) -> dict[str, float]:
        """Of SigLIP's own embedding of a spot."""
        (lead,), (colour,) = self._leads((self._texts @ shown)[None])
        return {"lead": float(lead), "colour": float(colour)}

    def _leads(self, products: Floats) -> tuple[Floats, Floats]:
        """(n, t) -> in log odds, the lead of the phrase over all rivals together, and of its colour over the next."""
        _, own, hues, rivals = np.split(SCALE * products, [1, 2, 2 + len(COLOURS)], axis=1)
        lead = own[:, 0] - np.logaddexp.reduce(rivals, axis=1)
        if not self.colours:
            return lead, np.zeros_like(lead)
        return lead, hues[:, self.colours].max(axis=1) - np.delete(hues, self.colours, 1).max(axis=1, initial=-SCALE)
