"""The second look: a place in a picture is enlarged, described again and compared with the object."""

from dataclasses import dataclass

import numpy as np

from rose_ros import pixels
from rose_ros.features.dino import calibration as odds
from rose_ros.features.dino import colour, templates
from rose_ros.features.dino.crops import Crop, describe_crop
from rose_ros.features.dino.front_end import DinoFrontEnd
from rose_ros.features.dino.matching import Matcher
from rose_ros.features.dino.subject import ASPECT, MARGIN
from rose_ros.features.protocol import FrontEnd, Query
from rose_ros.records import Area, Floats, Image
from rose_ros.search.spots import Spot

GLANCE_PATCHES, GLANCE_MARGIN = 81, 1.6
STUDY_PATCHES = 225
WORTH_STUDY = -2.0  # log odds after the glance


@dataclass(frozen=True)
class Look:
    odds: float  # log odds that it is the object
    area: Area  # where the object is in the picture
    image: Image  # the picture
    crop: Crop
    mask: Floats  # where the object is in the crop
    measures: Floats  # what `odds` was made from

    @property
    def rows(self) -> Floats:
        """(n, 420): the patches that were looked at. Only a search's best find is asked for them."""
        return self.crop.rows(colour.cast(self.image))


class Looker:
    """Looks for one object. `spent` counts the patches that it has sent through the network."""

    def __init__(self, front_end: DinoFrontEnd, query: Query) -> None:
        self._backbone = front_end.backbone
        self._views = [list(map(Matcher, view)) for view in templates.from_arrays(query.detail)]
        self.spent = 0

    @classmethod
    def of(cls, front_end: FrontEnd, query: Query) -> "Looker | None":
        """None for the paper's features, which have no second look."""
        return cls(front_end, query) if isinstance(front_end, DinoFrontEnd) else None

    def look(self, image: Image, spot: Spot) -> Look:
        """A glance settles most places and frames the object; one that may be the object is then studied closely."""
        glance = self.examine(image, spot.area, spot.score, studied=False)
        return glance if glance.odds < WORTH_STUDY else self.examine(image, glance.area, spot.score, studied=True)

    def examine(self, image: Image, area: Area, score: float, studied: bool) -> Look:
        size = pixels.size_of(image)
        box = pixels.frame_box(area, size, MARGIN if studied else GLANCE_MARGIN, ASPECT)
        crop = describe_crop(self._backbone, pixels.cut(image, box), STUDY_PATCHES if studied else GLANCE_PATCHES)
        self.spent += len(crop.tokens)

        views = self._views if studied else [view[:1] for view in self._views]
        measures = np.array(
            [[*np.mean([one.measure(crop) for one in view], axis=0), score] for view in views], np.float32
        )
        chances = odds.weigh(odds.STUDY if studied else odds.GLANCE, measures)
        best = int(chances.argmax())
        mask = views[best][0].locate(crop)
        corners = (np.reshape(pixels.extent(mask**2, 0.04), (2, 2)) * box[2:] + box[:2]) / size
        left, top, right, bottom = corners.ravel().tolist()
        return Look(float(chances[best]), (left, top, right, bottom), image, crop, mask, measures[best])
