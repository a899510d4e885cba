"""How long `pretrain` takes to prepare a corpus, on one core and on all of them, and in how much memory. Linux only.

Each figure is the time of a run of one step, less that of the same run once its corpus is cached.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import parser, print_header, print_row
from tongyin.corpus.documents import read_documents
from tongyin.io.outputs import Output


def one_step(corpus: Path, cache: Path, cores: int) -> tuple[float, float]:
    """Seconds, and the peak gigabytes of the largest process."""
    environment = os.environ | {"HF_ASSETS_CACHE": str(cache), "LOKY_MAX_CPU_COUNT": str(cores)}
    with TemporaryDirectory() as scratch:
        command = ["pretrain", str(corpus), "--recipe", "bert", "--from-scratch", "tiny", "--steps", "1"]
        started = time.monotonic()
        process = subprocess.Popen([sys.executable, "-m", "tongyin", *command, "--out", scratch], env=environment)
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("pretrain failed.")
    return time.monotonic() - started, used.ru_maxrss / 2**20


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--copies", type=int, nargs="+", default=[1, 8], help="of mandarin-text, in each corpus")
    options = arguments.parse_args()
    cores = len(os.sched_getaffinity(0))
    text = "".join("\n".join(lines) + "\n\n" for lines in read_documents([options.data / "mandarin-text"]))
    print_header(["Corpus, MB", "One core, s", f"{cores} cores, s", "Speed", "Peak GB", "A cached run, s"])
    for copies in options.copies:
        with TemporaryDirectory() as scratch:
            corpus = Path(scratch, "corpus.txt")
            Output(corpus).write_text(text * copies)
            alone, _ = one_step(corpus, Path(scratch, "one"), 1)
            (together, peak), (cached, _) = (one_step(corpus, Path(scratch, "all"), cores) for _ in range(2))
            alone = alone - cached
            together = together - cached
            size = round(corpus.stat().st_size / 1e6)
        print_row(size, alone, together, f"{alone / together:.2f}×", f"{peak:.2f}", cached)


if __name__ == "__main__":
    main()
