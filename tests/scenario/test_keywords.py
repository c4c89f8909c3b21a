import inspect
from typing import Literal, get_args, get_origin

import netemu
from netemu.protocols import PROTOCOLS
from netemu.scenario.keywords import Settings
from netemu.scenario.model import Scenario
from netemu.scenario.settings import TABLES

FIELDS = {k: v for table in (Scenario, *TABLES.values()) for k, v in table.model_fields.items()}


def test_every_key_of_a_scenario_is_a_typed_keyword_and_nothing_else_is():
    rules = [inspect.signature(protocol.rule) for protocol in PROTOCOLS.values()]
    own_keys = {key for rule in rules for key in list(rule.parameters)[1:]}
    assert set(Settings.__annotations__) == set(FIELDS) | own_keys


def test_a_keyword_offers_the_choices_that_its_key_accepts():
    typed = {k: v for k, v in Settings.__annotations__.items() if get_origin(v) is Literal}
    offered = {key: set(get_args(typed[key])) for key in typed.keys() & FIELDS.keys()}
    assert "engine" in offered
    for key, choices in offered.items():
        accepted = FIELDS[key].annotation
        names = get_args(accepted) or [member.value for member in accepted]
        assert choices == set(names), key


def test_the_example_in_the_docstring_of_run_converges():
    example = inspect.getdoc(netemu.run).split("Example:\n")[1].split("\n\n")[0]
    names = {"netemu": netemu}
    exec(inspect.cleandoc("\n" + example), names)
    assert names["result"].x.shape == (10, 10)
    assert names["result"].summary["distance"] < names["result"].metrics.distance[0] / 100
