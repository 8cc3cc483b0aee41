import subprocess
import sys
import tomllib

import numpy as np
import pytest
from matplotlib.figure import Figure

from tests.problems.cvrp.samples import ROUTES, SMALL, explicit
from tests.support import ROOT

FOLDER = ROOT / "problems" / "cvrp"
MANIFEST = tomllib.loads((FOLDER / "problem.toml").read_text(encoding="utf-8"))


def test_a_seed_or_a_name_fixes_the_instance(cvrp):
    np.testing.assert_equal(cvrp.generate(2**63 - 1), cvrp.generate(2**63 - 1))
    np.testing.assert_equal(cvrp.load("mixed-180"), cvrp.load("mixed-180"))
    assert not np.array_equal(cvrp.generate(1)["coordinates"], cvrp.generate(2)["coordinates"])
    with pytest.raises(ValueError, match="'X-n101-k25' is none of the generated targets"):
        cvrp.load("X-n101-k25")


def test_generated_instances_follow_the_x_recipe(cvrp):
    named = [cvrp.load(name) for name in MANIFEST["targets"]["development"]]
    for instance in named + [cvrp.generate(seed) for seed in range(40)]:
        points, demands = instance["coordinates"], instance["demands"]
        assert 101 <= len(points) == len(demands) == len(np.unique(points, axis=0)) <= 301
        assert points.min() >= 0 and points.max() <= 1000 and not (points % 1).any()
        assert demands[0] == 0 and demands[1:].min() >= 1 and demands.max() <= instance["capacity"]
        assert instance["capacity"] / demands[1:].mean() >= 3


def test_clustered_customers_lie_closer_together(cvrp):
    def spacing(layout):
        points = cvrp.build(cvrp.Recipe(200, "central", layout, "unit", 5), np.random.default_rng(0))[
            "coordinates"
        ]
        return np.sort(np.linalg.norm(points[:, None] - points, axis=2))[:, 1].mean()

    assert spacing("clustered") < spacing("mixed") < spacing("random")


def test_public_targets_are_pinned_and_kept_apart():
    development, concealed = MANIFEST["public"]["development"], MANIFEST["public"]["confirmation"]
    pinned, brief = ((FOLDER / name).read_text(encoding="utf-8") for name in ("instances.csv", "brief.md"))
    assert len(development) == 10 and len(set(concealed) - set(development)) == len(concealed) >= 30
    assert all(f"\n{name},{name}.vrp," in pinned and name not in brief for name in development + concealed)


def test_the_picture_shows_routes_or_else_loads(cvrp, read):
    axes = Figure().add_subplot()
    cvrp.draw(axes, read(SMALL), ROUTES)
    assert axes.lines[0].get_xydata().tolist() == [[3, 4], [6, 8]]
    axes = Figure().add_subplot()
    cvrp.draw(axes, read(explicit("UPPER_ROW", "1 2 3 4 5 6")), ROUTES)
    assert [bar.get_height() for bar in axes.patches] == [1, 0.5]


def test_the_host_imports_nothing_heavy():
    code = "import sys, problems.cvrp.problem; print(*sys.modules)"
    output = subprocess.run(
        [sys.executable, "-B", "-c", code], cwd=ROOT, capture_output=True, check=True
    ).stdout
    assert not {b"numba", b"scipy", b"matplotlib", b"nightloop"} & set(output.split())
