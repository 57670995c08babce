"""Build one release from seven public benchmarks, with published model results as its pilot.

Usage: python examples/public-benchmarks/build.py DATA OUT

DATA holds the files that README.md lists. OUT becomes a dataset repository.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from evalstrata.core.config.params import load_params

PARAMS = Path(__file__).with_name("params.yaml")
RESULTS = {
    "gsm8k/results.csv.gz": "WildEval/ZeroEval",
    "cruxeval/results.csv.gz": "WildEval/ZeroEval",
    "mmlu_redux/results.csv.gz": "HELM, by way of aryopg/mmlu-redux",
    "halluqa/mc_results.csv.gz": "OpenMOSS/HalluQA",
}


def find(data: Path, pattern: str) -> list[Path]:
    if not (files := sorted(data.glob(pattern))):
        sys.exit(f"{data / pattern} is missing. {PARAMS.with_name('README.md')} says where it is.")
    return files


def build(data: Path, out: Path) -> None:
    sources = load_params(PARAMS).sources.values()
    patterns = [source.path.removeprefix("data/sources/") for source in sources]
    items = [file for pattern in patterns for file in find(data, pattern)]
    results = {find(data, name)[0]: credit for name, credit in RESULTS.items()}
    if (params := out / "params.yaml").exists() and params.read_bytes() != PARAMS.read_bytes():
        sys.exit(f"{out} has other params. Choose a new folder.")
    for file in items:
        target = out / "data/sources" / file.relative_to(data)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    shutil.copyfile(PARAMS, params)

    # DVC looks for evalstrata on the PATH, which may not have this environment.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"

    def run(*command: str | Path) -> None:
        done = subprocess.run(
            [sys.executable, "-m", *command], cwd=out, env=os.environ | {"PATH": path}
        )
        if done.returncode:
            sys.exit(done.returncode)

    run("evalstrata", "init", ".")
    for file, credit in results.items():
        run("evalstrata", "pilot", "import", file, "--source", credit)
    run("dvc", "repro")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    build(arguments.data.resolve(), arguments.out.resolve())
