"""The rules of prediction followed literally, in 60-digit decimals: the tests' reference."""

from collections import Counter
from decimal import Decimal, localcontext
from statistics import median

TINY = Decimal("1e-25")


def scaler(known, scale):
    if scale == "none":
        return lambda x: x
    if min(known) == max(known):
        return lambda x: Decimal(0)
    if scale == "minmax":
        return lambda x: (x - min(known)) / (max(known) - min(known))
    if scale == "standard":
        mean = sum(known) / len(known)
        deviation = (sum((x - mean) ** 2 for x in known) / len(known)).sqrt()
        return lambda x: (x - mean) / deviation

    def mid_rank(x):
        return (sum(y < x for y in known) + Decimal(sum(y == x for y in known)) / 2) / len(known)

    def interpolated(x):
        below = max((y for y in known if y <= x), default=min(known))
        above = min((y for y in known if y >= x), default=max(known))
        part = (x - below) / (above - below) if above != below else 0
        return mid_rank(below) + part * (mid_rank(above) - mid_rank(below))

    return interpolated


def coordinates(known, cell, scale, metric):
    """For each known cell, its coordinates and those of the given cell."""
    if isinstance(cell, str):
        if metric != "cosine":
            return [([Decimal(other != cell)], [Decimal(0)]) for other in known]
        levels = sorted({*known, cell})
        hot = {value: [Decimal(value == level) for level in levels] for value in levels}
        return [(hot[other], hot[cell]) for other in known]
    filled = [x for x in known if x is not None]
    scaled = scaler(filled, scale)

    def place(x):
        number = scaled(median(filled) if x is None else x)
        number = number if abs(number) > TINY else Decimal(0)
        return [number, *[Decimal(x is None)] * (None in known)]

    return [(place(other), place(cell)) for other in known]


def distance(a, b, metric):
    gaps = [abs(x - y) for x, y in zip(a, b, strict=True)]
    if metric == "cosine":
        lengths = (sum(x * x for x in a) * sum(y * y for y in b)).sqrt()
        return 1 - (sum(x * y for x, y in zip(a, b, strict=True)) / lengths if lengths else 0)
    return {"euclidean": sum(g * g for g in gaps).sqrt(), "manhattan": sum(gaps)}.get(
        metric, max(gaps)
    )


def predict(columns, targets, row, k, scale, metric, vote, weights=None):
    """The prediction, the classes' probabilities (None for a number) and the nearest distance."""
    with localcontext(prec=60):
        sides = [([], []) for _ in targets]
        for name, known in columns.items():
            weight = Decimal(str((weights or {}).get(name, 1)))
            for side, pair in zip(sides, coordinates(known, row[name], scale, metric), strict=True):
                side[0].extend(weight * x for x in pair[0])
                side[1].extend(weight * x for x in pair[1])
        distances = [Decimal(distance(a, b, metric)).quantize(TINY) for a, b in sides]
        nearest, kth = min(distances), sorted(distances)[k - 1]
        tied_vote = Decimal(k - sum(d < kth for d in distances)) / distances.count(kth)
        voters = []
        for d, target in zip(distances, targets, strict=True):
            weight = Decimal(1) if d < kth else tied_vote if d == kth else 0
            if vote == "distance":
                weight *= 1 / d if nearest else d == 0
            elif vote == "kernel" and kth > nearest:
                weight *= (-(d - nearest) / ((kth - nearest) / 3)).exp()
            if weight:
                voters.append((weight, d, target))
        total = sum(weight for weight, _, _ in voters)
        if not isinstance(targets[0], str):
            return float(sum(w * Decimal(t) for w, _, t in voters) / total), None, float(nearest)
        chances = {c: sum(w for w, _, t in voters if t == c) / total for c in set(targets)}

        def standing(name):
            own = [d for _, d, target in voters if target == name]
            mean = round(sum(own) / len(own), 20) if own else 0
            return -round(chances[name], 20), mean, -Counter(targets)[name], name

        return min(chances, key=standing), {c: float(p) for c, p in chances.items()}, float(nearest)
