"""tongyin and its peers side by side, on the same data and threads. Run it on an idle machine."""

from benchmarks.harness import parser
from benchmarks.speed.prediction import export_quality, memory, prediction
from benchmarks.speed.pretraining import pretraining
from benchmarks.speed.server import server

PARTS = ("pretraining", "prediction", "memory", "export-quality", "server")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments.add_argument("--suites", nargs="+", choices=("smp2017", "msra-1500"), default=["smp2017"])
    arguments.add_argument("--scale", type=int, default=1, help="times the pretraining text, for a fast machine")
    arguments.add_argument("--rounds", type=int, default=3, help="of prediction, whose fastest is kept")
    arguments.add_argument("--pipeline", action="store_true", help="also time transformers' pipeline, which is slow")
    arguments.add_argument("--minutes", type=float, default=5, help="of load on the server")
    options = arguments.parse_args()
    data = options.data
    out = options.out
    scratch = options.out / "speed"
    scratch.mkdir(parents=True, exist_ok=True)
    runs = (
        lambda: pretraining(data, scratch, options.scale),
        lambda: prediction(data, out, options.rounds, options.pipeline),
        lambda: memory(data, out),
        lambda: export_quality(data, out, options.suites),
        lambda: server(data, out, options.minutes),
    )
    for part in options.parts:
        runs[PARTS.index(part)]()


if __name__ == "__main__":
    main()
