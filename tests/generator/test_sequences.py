import numpy as np
from pytest import approx
from random_lenses import SEQUENCES, TOKENS

from lenswright.generator import objectives, transformer
from lenswright.generator.sequences import CEMENTED, ENTRY, EXIT, GAP, Sequence, Tokens


def test_there_are_as_many_sequences_as_in_the_paper():
    sequences, tokens = objectives.sequences()
    assert len({one.groups for one in sequences}) == 416
    assert len(set(sequences)) == 7432
    assert (
        len(
            {
                row.tobytes() + g.tobytes()
                for row, g in zip(tokens.features, tokens.grouping, strict=True)
            }
        )
        == 7432
    )


def test_a_stop_in_a_gap_is_a_surface_of_its_own():
    kinds = Tokens.of([Sequence((1, 2), 2, True)]).kind[0]
    assert kinds.tolist() == [ENTRY, EXIT, GAP, ENTRY, CEMENTED, EXIT]


def test_padding_and_neighbours_do_not_change_a_sequences_outputs():
    rng = np.random.default_rng(0)
    weights = transformer.initial_weights(transformer.Shape(3, 6, 2, 16, 2, 2, 8), rng)
    conditions = rng.normal(size=(len(SEQUENCES), 3))
    together = objectives.infer_outputs(weights, TOKENS, conditions)
    for k, sequence in enumerate(SEQUENCES):
        alone = objectives.infer_outputs(weights, TOKENS[[k]], conditions[[k]])
        assert alone[:, 0] == approx(together[:, k, : sequence.surfaces], abs=1e-6)
