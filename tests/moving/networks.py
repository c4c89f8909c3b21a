"""Small networks that move."""

from itertools import permutations

import pandas as pd

RADIOS = {"topology": "waypoint:12:0.15", "loss": 0.1}


def ferry(team=4, stay=50, travel=150):
    """Two teams, and one more agent that visits each in turn. Times are in milliseconds."""
    teams = range(team), range(team, 2 * team)
    rows = [(0, *link, 1) for members in teams for link in permutations(members, 2)]
    for gate, arrival in ((0, 0), (team, stay + travel)):
        for link in permutations((gate, 2 * team)):
            rows += [(arrival, *link, 1), (arrival + stay, *link, 0)]
    table = pd.DataFrame(rows, columns=["time_ms", "source", "target", "up"])
    return {"graph": table, "loop_after": f"{2 * (stay + travel)}ms"}


def epoch_times(result):
    events = result.events
    return events[events.event == "epoch"].time
