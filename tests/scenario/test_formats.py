import pickle
import sys

import pytest

from netemu import InputError
from netemu.scenario import stored
from netemu.scenario.code import load_code
from netemu.scenario.formats import FORMAT
from netemu.scenario.load import load_scenario


@pytest.mark.parametrize(
    ("stated", "protocol", "options"),
    [
        ({"format": 1}, {"name": "dgd"}, {"matrix": "A"}),
        ({"format": 1}, {"name": "dgd", "matrix": "W"}, {"matrix": "W"}),
        ({"format": 1}, {"name": "DGD"}, {"matrix": "A"}),
        ({"format": 1}, {"name": "dsgt"}, {}),
        ({"format": 2}, {"name": "dgd"}, {}),
        ({}, {"name": "dgd"}, {}),
    ],
)
def test_only_format_1_keeps_the_old_default_of_dgd(stated, protocol, options):
    scenario = load_scenario(stated | {"protocol": protocol}, {})
    assert (scenario.format, scenario.protocol.model_extra) == (FORMAT, options)


def test_another_protocol_is_not_handed_the_key_of_dgd():
    old = {"format": 1, "protocol": {"name": "dgd"}}
    assert load_scenario(old, {"protocol": "dsgt"}).protocol.model_extra == {}


def test_a_later_format_asks_for_an_upgrade_whatever_its_keys():
    with pytest.raises(InputError, match=r"format 3.*upgrade netemu"):
        load_scenario({"format": 3, "uplink": "1Mbit/s", "links": 5}, {})


def test_stored_code_loads_only_in_its_own_python(tmp_path):
    file, content = tmp_path / "objective.pickle", stored.dumps(lambda x: x + 1)
    file.write_bytes(content)
    assert load_code(str(file))(1) == pickle.loads(content)(1) == 2
    file.write_bytes(content.replace(b"Python 3.%d" % sys.version_info.minor, b"Python 3.99"))
    with pytest.raises(InputError, match=r"it needs Python 3\.99"):
        load_code(str(file))


@pytest.mark.parametrize("module", ["netemu.gone", "absent"])
def test_a_stored_name_that_is_nowhere_is_refused(tmp_path, module):
    (tmp_path / "protocol.pickle").write_text(f"c{module}\nHelper\n.")
    with pytest.raises(InputError, match=f"No module named '{module}'"):
        load_code(str(tmp_path / "protocol.pickle"))
