"""A case is some variations together."""

import random

from tests.matrix.access import ACCESS
from tests.matrix.settings import SETTINGS
from tests.matrix.tables import TABLES


def _groups(engine):
    groups = ([each for each in group if engine in each.engines] for group in (SETTINGS, ACCESS, TABLES))
    return [group for group in groups if group]


def singles(engine):
    return [(variation,) for group in _groups(engine) for variation in group]


def mixtures(engine, count, seed):
    """A setting, a way of access and a table each. Those that may be refused would hide the others, and stay out."""
    chance = random.Random(f"{seed} {engine}")
    groups = [[each for each in group if not (each.refusal or each.needs_own_server)] for group in _groups(engine)]
    return [tuple(chance.choice(group) for group in groups) for _ in range(count)]


def title(case):
    return " + ".join(variation.name for variation in case)
