"""Compare the ensemble's moves by effective samples per model, on shipped examples.

    python -m tools.compare_moves FOLDER [EXAMPLE ...] [--steps N]

Every run takes the same steps after the example's burn-in. The runs share a cache, and each is
repeated on it, so that it is charged for the integrations that it needs, and no others.
"""

import argparse
from pathlib import Path

import hpcmcmc

MOVES = {
    "stretch": "{stretch=1}",
    "de": "{de=1}",
    "de 0.8, snooker 0.2": "{de=0.8,snooker=0.2}",
    "mixture": "{mixture=1}",
    "the default": None,
}


def efficiency(path: Path, moves: str | None, steps: int, seed: int) -> str:
    steps += hpcmcmc.load_config(path).sampler.burn_in
    sets = [f"sampler.steps={steps}", "sampler.stop_early=false", f"sampler.seed={seed}"]
    sets += ["cache=../cache", *([f"sampler.moves={moves}"] if moves else [])]
    for _ in range(2):
        (run,) = hpcmcmc.run(path, sets, restart=True)
    least = min(p.ess for p in hpcmcmc.summarise(run).parameters.values())
    return f"{1000 * least / run.info.models['cached']:,.0f} ({least:,.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("examples", nargs="*", default=["l1544-ocs", "l1544-sulphur", "mock"])
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("Effective samples per 1,000 integrations (and in all), of the worst parameter\n")
    print("| Example |", " | ".join(MOVES), "|\n" + "|---" * (len(MOVES) + 1) + "|")
    for example in options.examples:
        path = hpcmcmc.init(example, options.folder / example)
        cells = [efficiency(path, moves, options.steps, options.seed) for moves in MOVES.values()]
        print(f"| `{example}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
