"""Match IDs, which point back into a memory's footage: CLIP@MILLISECONDS:X,Y,WIDTH,HEIGHT."""

import re
from dataclasses import dataclass

from rose_ros import pixels
from rose_ros.errors import RoseError
from rose_ros.memory import Memory
from rose_ros.pictures import Picture
from rose_ros.records import SECOND, Box, Match, Photo

FORM = re.compile(r"([\w-]{1,64})@(\d{1,12}):(\d{1,6}),(\d{1,6}),([1-9]\d{0,5}),([1-9]\d{0,5})", re.ASCII)
MARGIN, ASPECT = 1.2, 1.6  # of a view, against the match's box; its shape
SHARED, SCALE = 0.6, 6  # two boxes are of one thing if they share so much of the smaller, and differ by less in area


class MissingError(RoseError):
    """The memory does not hold a match's picture."""


@dataclass(frozen=True)
class Reference:
    clip_id: str
    offset_ms: int  # of the keyframe, from the clip's start
    box: Box
    text: str

    @classmethod
    def parse(cls, match: Match | str) -> "Reference":
        text = match.strip() if isinstance(match, str) else match.id
        if not (parts := FORM.fullmatch(text)):
            raise RoseError(f"{text[:80]!r} is not a match's ID, such as 3f2a9c01d4e5b678@1500:212,90,130,128")
        offset, x, y, width, height = map(int, parts.groups()[1:])
        return cls(parts[1], offset, (x, y, width, height), text)

    def __str__(self) -> str:
        return self.text

    def is_same(self, other: "Reference") -> bool:
        """Two looks frame one thing differently, and may frame only a part of it."""
        own, theirs = (pixels.box_area(one.box, (1, 1)) for one in (self, other))
        small, large = sorted(one.box[2] * one.box[3] for one in (self, other))
        alike = pixels.overlap(own, theirs) > SHARED * small and large < SCALE * small
        return alike and (self.clip_id, self.offset_ms) == (other.clip_id, other.offset_ms)

    def view(self, memory: Memory) -> Photo:
        """Cut from the stored picture."""
        if not (clip := memory.clip(self.clip_id)):
            raise MissingError(f"the clip of the match {self} is not in the memory {memory.folder}")
        keyframes = memory.keyframes(self.clip_id)
        offsets = [(keyframe.stamp - clip.start) * 1000 // SECOND for keyframe in keyframes]
        if self.offset_ms not in offsets:
            raise MissingError(
                f"the clip {clip.id} has no keyframe at {self.offset_ms} ms; it may have been dropped as a repeat, "
                "so search again, and copy the match's ID whole"
            )
        keyframe = keyframes[index := offsets.index(self.offset_ms)]
        if max(area := pixels.box_area(self.box, keyframe.size)) > 1:
            raise RoseError(f"the box of {self} is not within its frame of {'x'.join(map(str, keyframe.size))} pixels")
        if not (data := memory.picture(clip.id, index)):
            raise MissingError(f"the match {self} has no picture to learn from, since pictures were off; give a photo")
        picture, upright = Picture(data), pixels.turn_area(area, keyframe.viewpoint.turns)
        return Photo(picture.render(pixels.frame_box(upright, picture.size, MARGIN, ASPECT)))
