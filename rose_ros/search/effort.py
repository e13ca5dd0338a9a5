"""How much a search may spend. Budgets are in patches through the network; a keyframe takes about 1,400."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    # Clips whose spots are worked out: at first; while nothing is seen; and then, if many spots were near-duplicates.
    pools: tuple[int, int, int]
    first: int
    further: int  # for each further pool
    follow: int  # for the places that were found
    latest: int  # in its place
    most: float = math.inf  # before following, however promising the spots that are left
    widens_in_vain: bool = True  # takes further pools even in a memory that they cannot cover
    quick: int = 0  # clips whose likely spots come first; if it is seen there, much worse clips and spots are spared


PHOTOS = Effort((60, 200, 2_000), first=5_000, further=6_000, follow=3_000, latest=6_000, quick=16)
# A look takes 700, and one vector ranks the clips much as it scores their spots, so later ones are seldom better.
WORDS = Effort((40, 200, 0), first=2_100, further=2_100, follow=1_400, latest=4_200, most=2_800, widens_in_vain=False)
