"""Setting a trained transformer to a problem."""

from lenswright.designer.archive import conditions, unit_limits
from lenswright.designer.problem import Problem
from lenswright.errors import DomainError, FileError
from lenswright.files import PathLike
from lenswright.generator.general import GeneralNetwork
from lenswright.generator.mapping import Proposer
from lenswright.generator.objectives import ObjectiveNetwork
from lenswright.generator.sequences import with_every_stop
from lenswright.generator.stored import Stored


def objectives_proposer(problem: Problem, network: ObjectiveNetwork) -> Proposer:
    """Over the paper's sequences, whatever the specification's elements."""
    na, field_deg = problem.geometry.pupil_radius / problem.efl, problem.spec.field_deg
    if not network.domain.holds(na, field_deg):
        raise DomainError(
            f"The network was trained for {network.domain}, not for NA {na:.3g} and "
            f"{field_deg:.3g}°."
        )
    return network.at(na, field_deg)


def general_proposer(problem: Problem, network: GeneralNetwork) -> Proposer:
    """Over the permitted sequences that it has seen, each listed as often as it saw it."""
    spec, asked = problem.spec, conditions(problem)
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
    if model is None:
        return general_proposer(problem, GeneralNetwork.load())
    stored = Stored.load(model)
    if stored.kind not in ("objectives", "general"):
        raise FileError(f"{model} is for {stored.kind}. A general or objectives network is needed.")
    if stored.kind == "objectives":
        return objectives_proposer(problem, ObjectiveNetwork.of(stored))
    return general_proposer(problem, GeneralNetwork.of(stored))
