"""Install the last commit with no extras, from a wheel and from a git URL, then use it and measure it.

Each install goes into a new virtual environment outside the checkout, and pip may take wheels only.
"""

import os
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import print_header, print_row

CHECKOUT = Path(__file__).parents[2].resolve()
EXPORT = CHECKOUT / "tests/saved/format-1/export"
LARGEST_SHOWN = 12


def run(*command: object, within: Path, succeeds: bool = True) -> str:
    outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    ended = subprocess.run(list(map(str, command)), cwd=within, env=outside, capture_output=True, text=True)
    if (ended.returncode == 0) != succeeds:
        sys.exit(f"{' '.join(map(str, command))} exited with {ended.returncode}:\n{ended.stdout}{ended.stderr}")
    return (ended.stdout if succeeds else ended.stderr).strip()


def megabytes(folder: Path) -> tuple[float, float]:
    """Millions of bytes in the files, and in the disk blocks that they take."""
    found = [path.lstat() for path in (folder, *folder.rglob("*"))]
    return sum(each.st_size for each in found) / 1e6, sum(each.st_blocks for each in found) * 512 / 1e6


def trial(name: str, requirement: str, folder: Path) -> list[str]:
    """Print the row, and return remarks for below the table."""
    environment = folder / "environment"
    run(sys.executable, "-m", "venv", environment, within=folder)
    run(environment / "bin/pip", "install", "--only-binary", ":all:", requirement, within=folder)
    tongyin = environment / "bin/tongyin"
    corrected = run(tongyin, "correct", "明天开会讨伦", within=folder)
    predicted = run(tongyin, "predict", EXPORT, "明天会下雨吗", within=folder)
    refused = run(tongyin, "correct", "--language", "yue", "食左飯未", within=folder, succeeds=False)
    print_row(name, *megabytes(environment), corrected.splitlines()[0], predicted.replace("\t", " "))
    sizes = {path.name: megabytes(path)[1] for path in environment.glob("lib/*/site-packages/*")}
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:LARGEST_SHOWN]
    shutil.rmtree(environment)
    return [f"{name}: {refused}", f"{name}: " + ", ".join(f"{each} {sizes[each]:.0f}" for each in largest)]


def main() -> None:
    ArgumentParser(description=__doc__).parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        url = f"git+{CHECKOUT.as_uri()}"
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", url, within=folder)
        print_header(["From", "MB in files", "MB on disk", "correct", "predict with an export"])
        remarks = trial("A wheel", str(next(folder.glob("*.whl"))), folder) + trial("A git URL", url, folder)
    print("", *remarks, sep="\n")


if __name__ == "__main__":
    main()
