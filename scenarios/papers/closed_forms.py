"""Pull-Sum and Pull-Diag on the four rings: the running protocols beside the paper's closed forms.

Usage: python scenarios/papers/closed_forms.py PICTURE.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import netemu
from netemu import theory

ITERATIONS, TARGET = 600, 1e-6
METHODS = {"pull-sum": (theory.pull_sum, "#2b6cb0"), "pull-diag": (theory.pull_diag, "#dd6b20")}


def errors(graph, method, z):
    """The furthest agent's distance to the mean of z, as (iterations, errors) for both forms."""
    closed_form, _ = METHODS[method]
    closed = np.linalg.norm(closed_form(graph, z, ITERATIONS) - z.mean(axis=0), axis=2).max(axis=1)
    run = netemu.run(topology=graph, protocol=method, data=z, iterations=ITERATIONS, engine="sim")
    return {
        "running": (run.metrics["iteration"].to_numpy(), run.metrics["distance"].to_numpy()),
        "closed form": (np.arange(ITERATIONS + 1), closed),
    }


def draw(axes, graph, z):
    for method, (_, colour) in METHODS.items():
        for form, (k, error) in errors(graph, method, z).items():
            dashes = "solid" if form == "running" else "dotted"
            axes.semilogy(k, error, color=colour, ls=dashes, label=f"{method}, {form}")
            needed = k[error <= TARGET][0]
            print(f"{graph}  {method:9}  {form:11}  peak {error.max():<8.2g}  {needed} iterations")
    axes.set(title=graph, xlabel="iterations, one exchange each", ylim=(1e-10, 1e7))
    axes.grid(color="#e4e8ed")
    axes.spines[["top", "right"]].set_visible(False)


def main(picture):
    z = np.random.default_rng(0).normal(size=(20, 10))
    figure = Figure(figsize=(13, 3.6), dpi=100, layout="constrained")
    panels = figure.subplots(1, 4, sharey=True)
    for number, axes in enumerate(panels, 1):
        draw(axes, f"paper-ring{number}", z)
    panels[0].set_ylabel("distance")
    panels[-1].legend(frameon=False)
    figure.savefig(picture)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else sys.exit(__doc__))
