import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcmcmc.config.schema import Range
from hpcmcmc.errors import InputError
from hpcmcmc.grid import Axis, Grid
from hpcmcmc.parameters import PARAMETERS


def axis(name, low, high, fine=False, **more):
    return Axis.covering(PARAMETERS[name], Range(min=low, max=high, **more), fine)


GRID = Grid([axis("density", 5e4, 1e7), axis("temperature", 5, 20), axis("zeta", 0.1, 10)])


def test_spacing_is_ten_or_forty_a_decade_and_one_or_a_quarter_kelvin():
    assert len(axis("density", 1e4, 1e6).nodes) == 21
    assert len(axis("density", 1e4, 1e6, fine=True).nodes) == 81
    assert axis("temperature", 5.5, 7.2).nodes.tolist() == [5.5, 6, 6.5, 7, 7.5]
    assert axis("temperature", 5, 5.3, fine=True).nodes.tolist() == [5, 5.125, 5.25, 5.375]


@given(st.floats(0.01, 7), st.floats(0.01, 4))
def test_all_runs_share_one_lattice(start, span):
    low, high = 10**start, 10 ** (start + span)
    coarse, fine = axis("density", low, high), axis("density", 1, 1e12, fine=True)
    assert set(coarse.nodes) <= set(fine.nodes)
    assert coarse.nodes[0] <= low * (1 + 1e-8) and coarse.nodes[-1] >= high * (1 - 1e-8)


def test_typed_values_are_nodes():
    assert {1e5, 1e6} <= set(axis("density", 5e4, 1e7).nodes)
    assert {0.3, 0.7} <= set(axis("water_branching", 0, 1, fine=True).nodes)


def test_a_range_from_zero_is_resolved_down_to_a_thousandth():
    assert axis("freeze_out", 0, 1).nodes[:2].tolist() == [0, 0.001]


def test_users_spacing_and_values():
    assert axis("density", 1e4, 1e6, step=1).nodes.tolist() == [1e4, 1e5, 1e6]
    assert axis("zeta", 1, 5, scale="linear", step=2).nodes.tolist() == [0, 2, 4, 6]
    assert axis("zeta", 1, 5, values=[1, 2.5, 7]).nodes.tolist() == [1, 2.5, 7]


@given(st.tuples(st.floats(5e4, 1e7), st.floats(5, 20), st.floats(0.1, 10)))
def test_a_simplex_reproduces_its_point(point):
    keys, weights = GRID.simplex(np.array([point]))
    nodes = GRID.values(keys[0])
    assert len(set(keys[0])) == 4 and weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert np.exp(weights[0] @ np.log(nodes[:, [0, 2]])) == pytest.approx(point[::2], rel=1e-9)
    assert weights[0] @ nodes[:, 1] == pytest.approx(point[1])


def test_interpolation_is_continuous_across_cells():
    along = np.linspace(0, 1, 20001)[:, None]
    points = np.exp(np.log([6e4, 6, 9]) + along * np.log([3, 1.7, 0.4]))
    keys, weights = GRID.simplex(points)
    rough = np.random.default_rng(1).random(GRID.size)
    assert np.abs(np.diff((rough[keys] * weights).sum(axis=1))).max() < 1e-3


def test_nearest_node():
    keys, _ = GRID.nearest(np.array([[1.1e5, 7.6, 0.9], [1e7, 5, 0.1]]))
    assert GRID.values(keys[:, 0]).tolist() == [[1e5, 7.5, 1], [1e7, 5, 0.1]]


def test_subgrids_add_up_to_every_node():
    keys = GRID.keys_over([0], 0, 25)[:, None] + GRID.keys_over([1, 2], 0, 31 * 21)
    assert sorted(keys.ravel()) == list(range(GRID.size))


def test_huge_grids_are_refused():
    with pytest.raises(InputError, match="limit of 10,000"):
        axis("temperature", 5, 20, step=1e-12)
    with pytest.raises(InputError, match="over the limit"):
        Grid([axis("density", 1, 1e12, fine=True)] * 8)
