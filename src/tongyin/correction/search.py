"""How widely a corrector looks. Weights hold only under the search that they were fitted with, so it is saved too."""

from dataclasses import dataclass, field, replace

from tongyin.correction.candidates import KINDS
from tongyin.correction.passages import LONGEST_PASSAGE


@dataclass(frozen=True, kw_only=True)
class Search:
    """The defaults are those of a saved corrector that names no search, and must not change."""

    mask_share: float = 0  # mixed into every character at the first reading
    # A replacement is a candidate above these log odds: alone, where it makes a word, and for two characters at once.
    least_odds: float = -13
    least_odds_in_word: float = -19
    least_odds_of_word: float = -28
    all_kinds: bool = False  # any extra character or repeated word, swaps, and Cantonese stand-ins
    # By kind, the score at which a place is read again, masked. The scores of its candidates add up.
    worth_masking: dict[str, float] = field(default_factory=lambda: dict.fromkeys(KINDS, 0.008))
    masked_context: int = 24  # tokens on each side
    shares_windows: bool = True  # whether several places are masked in one window
    worth_weighing: dict[str, float] = field(default_factory=lambda: {"wrong": 0.05, "missing": 0.1, "extra": 0.15})
    trial_context: int = 9
    # An edited passage is read again if a candidate with this score is left within so many tokens of an edit.
    worth_another_round: float = 0.05
    round_reach: int = LONGEST_PASSAGE


# For typed Mandarin: nearly all the time goes into the one reading of every character.
QUICK = Search(
    mask_share=0.25,
    least_odds=-9.5,
    least_odds_in_word=-12.5,
    least_odds_of_word=-20,
    all_kinds=True,
    worth_masking={"wrong": 0.2, "missing": 0.045, "extra": 0.12, "swapped": 0.1},
    masked_context=6,
    shares_windows=False,
    worth_weighing={"wrong": 0.05, "missing": 0.15, "extra": 0.2, "swapped": 0.2},
    trial_context=4,
    worth_another_round=0.3,
    round_reach=3,
)
# A recogniser's errors read more smoothly than a typist's, and BERT knows little Cantonese, so both need more looks.
WIDE = replace(QUICK, worth_masking=QUICK.worth_masking | {"wrong": 0.05, "missing": 0.08}, masked_context=8)
# Whoever trains a corrector has chosen accuracy over time.
THOROUGH = replace(Search(), all_kinds=True, worth_weighing=QUICK.worth_weighing)
