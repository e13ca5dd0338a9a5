"""From confirmed views to distinct places. Two alike chairs are two; five passes of one mug are one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from rose_ros.geometry.positions import Body, View, pooled, triangulate
from rose_ros.pixels import overlap

PART_SIZE, PART_REACH = 0.7, 2.5  # in radii of the whole


@dataclass(eq=False)
class Site:
    """A place while it is being worked out."""

    body: Body
    views: list[View]  # the best first
    gone_since: int | None = None
    measured: list[Body] = field(default_factory=list)  # by each view's own depth

    def takes(self, view: View) -> bool:
        """Depth may have caught what is before or behind the object, so the right direction and size do as well."""
        fits = view.shows(self.body) or (view.body is not None and view.body.is_at(self.body))
        return fits and not any(_apart(view, other) for other in self.views)


def group(views: Sequence[View], known: Sequence[Site] = ()) -> list[Site]:
    """`views` come best first, and may join the `known` sites. One without depth that meets no other is in none."""
    sites, loose, taken = list(known), [], {view for site in known for view in site.views}
    for view in sorted(
        (view for view in views if view not in taken), key=lambda view: (view.body is None, not view.is_whole)
    ):
        if site := next((site for site in sites if site.takes(view)), None):
            site.views.append(view)
            if view.body and view.body.is_at(site.body):
                site.measured.append(view.body)
                site.body = pooled(site.measured)
        elif view.body:
            sites.append(Site(view.body, [view], measured=[view.body]))
        else:
            loose.append(view)
    for world in dict.fromkeys(view.lens.world for view in loose):
        rays = [view for view in loose if view.lens.world == world]
        while found := triangulate(rays):
            rays = [view for view in rays if view not in found[1]]
            if site := next((site for site in sites if site.body.is_at(found[0])), None):
                site.views += found[1]
            else:
                sites.append(Site(*found))
        for view in rays:
            if whole := next((site for site in sites if _is_part(view.level_with(site.body), site.body)), None):
                whole.views.append(view)
    for part in sorted(sites, key=lambda site: site.body.radius):
        if whole := next((site for site in sites if _is_part(part.body, site.body)), None):
            whole.views += part.views
            sites.remove(part)
    return sites


def _is_part(part: Body, whole: Body) -> bool:
    """A second such object would be as large as the first."""
    reach = PART_REACH * whole.radius + math.hypot(part.error, whole.error)
    close = part.world == whole.world and part.radius > 0 and math.dist(part.point, whole.point) <= reach
    return close and part.radius < PART_SIZE * whole.radius


def _apart(one: View, other: View) -> bool:
    """Whether both are in one frame and do not touch, which makes them two objects however near."""
    if overlap(one.area, other.area) or one.lens.origin[0] != other.lens.origin[0]:
        return False
    return bool((one.lens.origin == other.lens.origin).all() and (one.lens.axes == other.lens.axes).all())
