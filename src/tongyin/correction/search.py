"""How widely a corrector looks. Weights hold only under the search that they were fitted with, so it is saved too."""

from dataclasses import dataclass, field, replace

from tongyin.correction.candidates import KINDS
from tongyin.correction.passages import LONGEST_PASSAGE


@dataclass(frozen=True, kw_only=True)
class Search:
    """The defaults suit a model with no error detector, such as a trained corrector."""

    # A replacement is a candidate above these log odds: alone, where it makes a word, and for two characters at once.
    least_odds: float = -13
    least_odds_in_word: float = -19
    least_odds_of_word: float = -28
    # By kind of error, the detector's log odds from which a place is tried.
    least_suspicion: dict[str, float] = field(
        default_factory=lambda: {"wrong": -99, "missing": -5, "extra": -5.5, "swapped": -4}
    )
    # By kind, the score at which a place is read again, masked. The scores of its candidates add up.
    worth_masking: dict[str, float] = field(default_factory=lambda: dict.fromkeys(KINDS, 0.008))
    masked_context: int = 24  # tokens on each side
    worth_weighing: dict[str, float] = field(
        default_factory=lambda: {"wrong": 0.08, "missing": 0.12, "extra": 0.25, "swapped": 0.25}
    )
    trial_context: int = 4
    # An edited passage is read again if a candidate with this score is left within so many tokens of an edit.
    worth_another_round: float = 0.05
    round_reach: int = LONGEST_PASSAGE


WIDE_SEARCH = Search()
# The detector points to so few places that many passages need no second reading.
QUICK_SEARCH = Search(
    least_suspicion=WIDE_SEARCH.least_suspicion | {"wrong": -6.5},
    worth_masking={"wrong": 0.07, "missing": 0.05, "extra": 0.12, "swapped": 0.1},
    round_reach=2,
)
# A recogniser's errors read more smoothly than a typist's, so fainter signs of them are worth a look.
SPEECH_SEARCH = replace(QUICK_SEARCH, worth_masking=QUICK_SEARCH.worth_masking | {"wrong": 0.04})
