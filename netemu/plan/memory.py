"""The memory of a run whose agents all live in this process, and the refusal of one too large.

The figures are slopes of the peak resident size, over short runs on rings, stars, exponential and
complete graphs. Those of `sim` are rounded up, since a run that just fails to fit does not end, but
thrashes. Long runs take more.
"""

from netemu.agent import Pacing
from netemu.agent.table import SHARED_FROM
from netemu.host.memory import require_free_memory
from netemu.objectives import Problem
from netemu.objectives.linear import Linear
from netemu.plan.draft import Draft
from netemu.plan.network import Network

_KIB = 2**10
_BYTES_A_NUMBER = 8
_AN_AGENT = {"sim": 17 * _KIB, "arrays": 3 * _KIB}
_PLANNING_AN_AGENT = 3 * _KIB  # its name and its objective, without data

_SIM_NUMBER = 76  # for each entry of an agent's x: the protocol's vectors, and its samples
_SIM_COPIES = {Pacing.SYNC: 4.5, Pacing.ASYNC: 7.5}  # of each exchange, in channels and frames
_SIM_LINK = 2700  # its place in the bundle, its state in the driver, and its row of links.csv
_SIM_DRAWS = 9 * _KIB  # the random numbers that a link draws ahead, unless it is steady
_SIM_MAP_AGENT = 9 * _KIB  # its flood, and a protocol that needs the map
_SIM_MAP_ENTRY = 0.5  # the bits that one agent has for another's row, which they share
_SIM_MAP_LINK = 600  # the rows themselves, packed and unpacked

_ARRAYS_LINK = 160
_ARRAYS_FATES = 500  # what is drawn for a link's next messages, unless it is steady
_ARRAYS_POWERS = 5  # matrices like A^k, at the look at whether the powers have settled


def require_room_for_agents(engine: str, agents: int) -> None:
    """Raise InputError if the agents alone are too many, before planning spends memory on each."""
    if engine in _AN_AGENT:
        needed = agents * (_PLANNING_AN_AGENT + _AN_AGENT[engine])
        require_free_memory(needed, f"{agents:,} agents", "use fewer")


def require_room_for_run(draft: Draft, problem: Problem) -> None:
    """Raise InputError unless the agents fit with their links and, on `sim`, their maps."""
    engine, network = draft.scenario.engine, draft.network
    if engine not in _AN_AGENT:
        return
    what = f"{network.map.size:,} agents with {len(network.models):,} links"
    way_out = "use fewer agents or links"
    if network.map.gave_diagonals:
        what += ", and a row of A^k each,"
        way_out += ", or a protocol that needs no diagonal, such as pull-sum-gt"
    elif engine == "sim":
        if draft.discovery.depth == "map":
            what += ", and their map,"
        way_out += ", or try --engine arrays"
    require_free_memory(run_bytes(draft, problem), what, way_out)


def run_bytes(draft: Draft, problem: Problem) -> int:
    """What a run on `sim` or `arrays` takes beside its plan."""
    engine = draft.scenario.engine
    agents, links = draft.network.map.size, len(draft.network.models)
    needed = agents * _AN_AGENT[engine]
    if engine == "arrays":
        if isinstance(problem.whole.loss, Linear):
            needed += _data_bytes(problem)
        if draft.network.map.gave_diagonals:
            needed += _ARRAYS_POWERS * _BYTES_A_NUMBER * agents**2
        return needed + links * _arrays_link(draft)
    needed += _data_bytes(problem) + agents * problem.dimension * _SIM_NUMBER
    exchanged = draft.rehearsal.exchanges * draft.rehearsal.size
    needed += int(agents * exchanged * _SIM_COPIES[draft.pacing])
    if draft.discovery.depth == "map":
        needed += _sim_maps(draft.network)
    return needed + links * _sim_link(draft)


def _data_bytes(problem: Problem) -> int:
    """Of the training rows, which are copied for each agent, or to be stacked."""
    loss = problem.whole.loss
    features = [loss.features] if loss.dense else [loss.features.data, loss.features.indices]
    return sum(array.nbytes for array in (*features, loss.labels))


def _sim_maps(network: Network) -> int:
    """Where the protocol reads the diagonal of A^k, each agent also holds its own row of that."""
    agents = network.map.size
    an_entry = _SIM_MAP_ENTRY + (_BYTES_A_NUMBER if network.map.gave_diagonals else 0)
    return agents * _SIM_MAP_AGENT + int(agents**2 * an_entry) + len(network.models) * _SIM_MAP_LINK


def _sim_link(draft: Draft) -> int:
    """A receiver copies each sender's newest message, unless that is long."""
    needed = _SIM_LINK
    if draft.rehearsal.size < SHARED_FROM * _BYTES_A_NUMBER:
        needed += draft.rehearsal.size
    if _all_draw(draft.network):
        needed += _SIM_DRAWS
    return needed


def _arrays_link(draft: Draft) -> int:
    """Only where messages can go missing does each link keep one of its own."""
    if draft.pacing is Pacing.ASYNC and _all_draw(draft.network):
        return _ARRAYS_LINK + _ARRAYS_FATES + draft.rehearsal.size
    return _ARRAYS_LINK


def _all_draw(network: Network) -> bool:
    """Whether the fate of messages is left to chance on every link."""
    models = network.distinct_models
    return all(model.loss or model.jitter or model.duplicate or model.corrupt for model in models)
