"""An assembly on the fewest hosts."""

from tropism.core.errors import InputError, Interrupted, unknown
from tropism.decide import packing
from tropism.design.architecture.model import ASSEMBLY, Model
from tropism.design.architecture.results import Placement


def place(model: Model, seconds: float = 10, seed: int = 0, jobs: int | None = 1) -> Placement:
    """Pack the instances, each with its class's `needs`, into hosts of the capacity `host`.

    Parameters
    ----------
    model
        An architecture with an assembly and a `host`.
    seconds
        The time limit. The call ends sooner if no fewer hosts can do.
    seed
        The seed of the search.
    jobs
        How many cores to use; 0 for all.

    Returns
    -------
    Placement

    Raises
    ------
    InputError
        If the model lacks an assembly or a capacity, or an instance fits no host.
    """
    if ASSEMBLY not in model.levels:
        raise InputError(f"{model.name} has no assembly to place")
    if not model.host:
        raise InputError(f"{model.name} gives no capacity; add a line such as host: {{cpu: 4}}")
    names = list(model.levels[ASSEMBLY].components)
    sizes = [needs(model, name) for name in names]
    if not any(map(any, sizes)):
        return {"hosts": [sorted(names)] if names else [], "lower_bound": min(len(names), 1)}
    hosts = [packing.BinType(list(model.host.values()))]
    problem = packing.Problem(sizes, hosts, names=names, resources=list(model.host))

    def placement(found: packing.Packing) -> Placement:
        held = sorted(sorted(names[item] for item in each.items) for each in found.bins)
        return {"hosts": held, "lower_bound": int(found.lower_bound)}

    try:
        return placement(packing.solve(problem, seconds, seed, jobs))
    except Interrupted as stop:
        raise Interrupted(placement(stop.best)) from None


def needs(model: Model, instance: str) -> list[float]:
    """What an instance takes of each of a host's resources."""
    kind = model.repository[model.levels[ASSEMBLY].components[instance].kind]
    for resource, amount in kind.needs.items():
        if resource not in model.host:
            raise InputError(f"needs of {kind.kind}: {unknown('resource', resource, model.host)}")
        if amount > model.host[resource]:
            raise InputError(
                f'"{instance}" needs {amount:g} of {resource}; a host has {model.host[resource]:g}'
            )
    return [kind.needs.get(resource, 0) for resource in model.host]
