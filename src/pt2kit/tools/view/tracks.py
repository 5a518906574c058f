"""A plain layout in linear time, for the tangles that would keep Graphviz busy.

Boxes stand in the middle, and each long arrow runs straight down a track beside them.
"""

from statistics import fmean

from pt2kit.tools.view.layout import GAP, LANE, Placement, Shape, with_lanes


def place(shape: Shape, rows: list[int], widths: tuple[int, ...]) -> Placement:
    slots, routes = with_lanes(shape, rows, widths)
    centres = _centred_rows(shape, rows, widths)
    slot_rows = list(rows)
    for route in routes:
        slot_rows += range(rows[route[0]] + 1, rows[route[-1]])
    reach = max(abs(x) + width // 2 for x, width in zip(centres, widths, strict=True))
    centres += [0] * (len(slots) - shape.count)
    tracks: list[int] = []  # the rows that are taken in each, as bits
    for tail, *lanes, head in sorted(routes, key=len):  # the shortest run innermost
        if not lanes:
            continue
        span = (1 << rows[head]) - (2 << rows[tail])
        track = next((n for n, t in enumerate(tracks) if not t & span), len(tracks))
        if track == len(tracks):
            tracks.append(0)
        tracks[track] |= span
        distance = reach + (track // 2 + 1) * (GAP + LANE)
        for lane in lanes:
            centres[lane] = -distance if track % 2 else distance
    return Placement(slot_rows, centres, slots, routes)


def _centred_rows(shape: Shape, rows: list[int], widths: tuple[int, ...]) -> list[int]:
    """In each row, the boxes are in the order of those that they read from."""
    members: dict[int, list[int]] = {}
    for box, row in enumerate(rows):
        members.setdefault(row, []).append(box)
    tails: list[list[int]] = [[] for _ in rows]
    for tail, head in shape.edges:
        tails[head].append(tail)
    centres = [0] * shape.count
    for _, boxes in sorted(members.items()):
        boxes.sort(key=lambda box: fmean([centres[t] for t in tails[box]] or [0]))
        left = -(sum(widths[box] + GAP for box in boxes) - GAP) // 2
        for box in boxes:
            centres[box] = left + widths[box] // 2
            left += widths[box] + GAP
    return centres
