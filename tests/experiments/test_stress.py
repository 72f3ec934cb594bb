import pandas as pd
from click.testing import CliRunner

from windward.cli import main


def test_stress_counts_exits_for_each_filter_policy_and_engine(tmp_path):
    arguments = ["stress", "--quick", "--only", "altitude", "--jobs", "1", "--out", str(tmp_path)]
    done = CliRunner().invoke(main, arguments)
    assert done.exit_code == 0, done.output
    results = pd.read_csv(tmp_path / "results.csv")
    exits = results.groupby(["filter", "engine"])["violations"].sum()
    assert (exits["robust"] == 0).all() and (exits[["paper", "none"]] > 0).all()
    assert results["policy"].nunique() == 5
    assert ((results["least_clearance_m"] < -0.01) <= (results["violations"] > 0)).all()
    assert (tmp_path / "figures/worst-altitude.png").exists()


def test_an_unknown_scene_is_named():
    done = CliRunner().invoke(main, ["stress", "--only", "motor"])
    assert done.exit_code == 1 and "unknown scene 'motor'" in done.output
