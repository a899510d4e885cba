"""How widely a corrector looks. Weights hold only under the search that they were fitted with, so it is saved too."""

from dataclasses import dataclass, field, replace

from tongyin.correction.candidates import KINDS


@dataclass(frozen=True, kw_only=True)
class Search:
    """The defaults are those of a saved corrector that names no search, and must not change."""

    # A replacement is a candidate above these log odds: alone, where it makes a word, and for two characters at once.
    least_odds: float = -13
    least_odds_in_word: float = -19
    least_odds_of_word: float = -28
    all_kinds: bool = False  # any extra character or repeated word, swaps, and Cantonese stand-ins
    # By kind, the score at which a place is read again, masked. The scores of its candidates add up.
    worth_masking: dict[str, float] = field(default_factory=lambda: dict.fromkeys(KINDS, 0.008))
    masked_context: int = 24  # tokens on each side
    worth_weighing: dict[str, float] = field(default_factory=lambda: {"wrong": 0.05, "missing": 0.1, "extra": 0.15})
    trial_context: int = 9
    # An edited passage is read again if a candidate with this score is left.
    worth_another_round: float = 0.05


DEFAULT_SEARCH = Search(
    all_kinds=True,
    worth_masking={"wrong": 0.008, "missing": 0.045, "extra": 0.12, "swapped": 0.1},
    worth_weighing={"wrong": 0.05, "missing": 0.15, "extra": 0.2, "swapped": 0.2},
    trial_context=4,
)
# A trained network flags missing and extra characters, so fainter signs of them are worth a look.
TRAINED_SEARCH = replace(DEFAULT_SEARCH, worth_masking=Search().worth_masking)
