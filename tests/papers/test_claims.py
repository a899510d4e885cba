import numpy as np
import pytest

from benchmarks.papers.claims import lead, share_won_back, verdict


def runs(*scores, spread):
    """Every run meets the same samples of the test, so they move together."""
    samples = np.append(0, np.random.default_rng(0).normal(0, spread, 1000))
    return np.array(scores)[:, None] + samples


def test_an_interval_cancels_the_tests_own_noise_but_not_that_of_the_seeds():
    assert lead(runs(81, 81, 81, spread=5), runs(80, 80, 80, spread=5)) == pytest.approx((1, 1, 1))
    mean, low, high = lead(runs(78, 81, 84, spread=0), runs(80, 80, 80, spread=0))
    assert mean == 1 and low < 0 < 2 < high


def test_a_share_is_won_back_only_of_a_loss_that_is_sure():
    control = {"Clean": runs(90, spread=5), "20%": runs(80, spread=5)}
    assert share_won_back({"20%": runs(83, spread=5)}, control, "20%") == pytest.approx((0.3, 0.3, 0.3))
    assert share_won_back({"20%": runs(83, spread=5)}, control | {"Clean": runs(81, spread=0)}, "20%") is None


@pytest.mark.parametrize(
    ("sign", "low", "high", "said"),
    [(1, 1, 3, "Yes"), (1, -1, 3, "Not shown"), (1, -3, -1, "No"), (-1, -3, -1, "Yes"), (0, -1, 1, "Yes"),
     (0, -4, 4, "Not shown"), (0, -3, -1, "No, it is behind")],
)  # fmt: skip
def test_a_claim_holds_only_if_its_whole_interval_says_so(sign, low, high, said):
    assert verdict(sign, low, high) == said
