"""Setting a trained transformer to a problem."""

from lenswright.designer.archive import conditions, unit_limits
from lenswright.designer.problem import Problem
from lenswright.errors import DomainError
from lenswright.files import PathLike
from lenswright.generator.general import GeneralNetwork
from lenswright.generator.mapping import Proposer
from lenswright.generator.objectives import ObjectiveNetwork
from lenswright.generator.sequences import with_every_stop
from lenswright.generator.stored import Stored


def objectives_proposer(problem: Problem, model: PathLike | None) -> Proposer:
    """Over the paper's sequences, whatever the specification's elements."""
    spec, network = problem.spec, ObjectiveNetwork.load(model)
    na = spec.pupil_diameter / 2 / spec.efl
    if not network.domain.holds(na, spec.field_deg):
        raise DomainError(
            f"The network was trained for {network.domain}, not for NA {na:.3g} and "
            f"{spec.field_deg:.3g}°."
        )
    return network.at(na, spec.field_deg)


def general_proposer(problem: Problem, model: PathLike | None) -> Proposer:
    """Over the permitted sequences that it has seen, each listed as often as it saw it."""
    spec, network, asked = problem.spec, GeneralNetwork.load(model), conditions(problem)
    sequences = (
        with_every_stop(spec.sequence) if spec.sequence else network.seen(*spec.element_range)
    )
    beyond = network.outside(asked) + ([] if sequences else ["number of elements"])
    if beyond:
        raise DomainError(
            f"The network was not trained for this {' and '.join(beyond)}. Its domain is "
            f"{network.domain_text()}."
        )
    return network.at(sequences, unit_limits(problem), asked)


def proposer_for(problem: Problem, model: PathLike | None) -> Proposer:
    """From a file of either kind, or else from the shipped general network."""
    if model is not None and Stored.load(model).about["recipe"]["kind"] == "objectives":
        return objectives_proposer(problem, model)
    return general_proposer(problem, model)
