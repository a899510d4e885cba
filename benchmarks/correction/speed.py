"""Characters a second and F1 of `tongyin.correct`, side by side with another checkout's, on the same sentences."""

import json
import os
import subprocess
import sys
from pathlib import Path

import tongyin
from benchmarks.datasets import error_sets
from benchmarks.datasets.error_sets import SCORED_SETS
from benchmarks.harness import parser, print_header, print_row
from tongyin.tasks.correct import CorrectionTally, differences

# Each version runs in a process of its own. The first call loads the model.
_TIMED = """import json, sys, time, tongyin
texts, options = json.load(sys.stdin)
started = time.monotonic()
tongyin.correct("今天天汽很好", **options)
loaded = time.monotonic()
corrected = [result.corrected for result in tongyin.correct(texts, **options)]
json.dump([loaded - started, time.monotonic() - loaded, corrected], sys.stdout)"""


def timed(source: Path, cache: Path, texts: list[str], options: dict[str, str]) -> tuple[float, float, list[str]]:
    """Seconds to load, seconds to correct, and the corrected texts."""
    # Versions that share a cache would each build their tables anew.
    environment = os.environ | {"PYTHONPATH": str(source), "HF_ASSETS_CACHE": str(cache)}
    given = json.dumps([texts, options])
    output = subprocess.check_output([sys.executable, "-c", _TIMED], input=given, text=True, env=environment)
    return tuple(json.loads(output))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("baseline", type=Path, help="a checkout of the version to compare with")
    arguments.add_argument("--sets", nargs="+", choices=SCORED_SETS, default=["cscd-ns"])
    arguments.add_argument("--sentences", type=int, default=500)
    options = arguments.parse_args()
    versions = {"Baseline": options.baseline / "src", "This version": Path(tongyin.__file__).parents[1]}
    print_header(["Set", "Version", "Seconds to load", "Characters a second", "Times the baseline", "Sentence F1"])
    for name in options.sets:
        read, source, language = SCORED_SETS[name]
        pairs = error_sets.sample(read(options.data), options.sentences)
        texts = [pair.text for pair in pairs]
        speeds = []
        for version, folder in versions.items():
            cache = options.out / "caches" / version
            settings = {"source": source, "language": language}
            timed(folder, cache, texts[:10], settings)  # which fills the cache
            loading, seconds, corrected = timed(folder, cache, texts, settings)
            speeds.append(sum(map(len, texts)) / seconds)
            f1 = 100 * CorrectionTally.of(pairs, list(map(differences, texts, corrected))).score("sentence_f1")
            print_row(name, version, loading, round(speeds[-1]), f"{speeds[-1] / speeds[0]:.2f}", f1)


if __name__ == "__main__":
    main()
