import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from windward.agents.recipes import METHODS, Recipe
from windward.cli import main
from windward.experiments.config import PLAN_KEYS, TASKS, read_config
from windward.experiments.plans import continued, make_plan
from windward.sim.errors import InputError
from windward.sim.sensors import PROFILES
from windward.sim.tasks.settings import AttitudeTask, Gains
from windward.sim.wind.settings import Wind

SHEET = "mass_g = 1200\ndiagonal_mm = 450\npropeller_diameter_in = 10\nmax_thrust_g = 850\n"


def plan_of(tmp_path, text, kind="attitude"):
    path = tmp_path / "config.toml"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return make_plan(kind, read_config(path))


@pytest.mark.parametrize("kind", TASKS)
def test_no_two_settings_share_a_name(kind):
    names = [*TASKS[kind].model_fields, *Recipe.model_fields, *PLAN_KEYS]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("kind", "config"), [("altitude", {}), ("attitude", {}), ("attitude", {"preset": "paper"})]
)
def test_training_is_filtered_by_default(kind, config):
    assert make_plan(kind, config).task.safety == "robust"


@pytest.mark.parametrize(("kind", "method"), [(k, m) for k in METHODS for m in METHODS[k]])
def test_printed_config_makes_the_same_plan(tmp_path, kind, method):
    plan = make_plan(kind, {"method": method, "seed": 7})
    assert plan_of(tmp_path, plan.to_toml(), kind) == plan


@given(st.text(st.characters(codec="utf-8"), min_size=1), st.booleans())
def test_printed_config_keeps_any_name_and_a_wind_without_gusts(tmp_path_factory, name, gusty):
    config = {"vehicle": {"name": name}, "wind": {"beaufort": 2, "random_gusts": gusty}}
    plan = make_plan("attitude", config)
    assert (plan.task.wind.random_gusts is not None) == gusty
    assert plan_of(tmp_path_factory.mktemp("config"), plan.to_toml()) == plan


def test_user_wins_over_the_method_and_a_table_changes_only_what_it_names(tmp_path):
    text = """
        method = "Hybrid-DGRL"
        action = "attitude"
        safety = "none"
        steps = 2e6
        guidance.imitation_weight = 0.25
        sensors.position_noise_m = 0.03
        randomisation.mass = 0.3
    """
    plan = plan_of(tmp_path, text)
    task, usual = plan.task, make_plan("attitude", {"method": "Hybrid-DGRL", "action": "attitude"})
    assert (task.safety, plan.recipe.steps, task.period_s) == ("none", 2_000_000, 0.02)
    assert task.guidance == usual.task.guidance.replace(imitation_weight=0.25)
    assert task.sensors == PROFILES["flow"].replace(position_noise_m=0.03)
    assert task.randomisation == usual.task.randomisation.replace(mass=0.3)


@pytest.mark.parametrize(
    ("text", "wind"),
    [
        ("wind = 3", Wind.at_beaufort(3)),
        ('wind = "3"', Wind.at_beaufort(3)),
        ('wind = "0-2, 4"', Wind.at_beaufort(0, 1, 2, 4)),
        ("wind = [2, 4]", Wind.at_beaufort(2, 4)),
        ("wind.beaufort = 0", Wind.at_beaufort(0)),
        ("wind.steady_mps = [3, 0, 0]", Wind(steady_mps=(3, 0, 0))),
        ("wind.turbulence = false", AttitudeTask().wind.replace(turbulence=False)),
    ],
)
def test_a_named_wind_replaces_the_default_and_a_level_is_turbulent(tmp_path, text, wind):
    assert plan_of(tmp_path, text).task.wind == wind


def test_paths_are_relative_to_the_config_as_notepad_saves_it(tmp_path):
    (tmp_path / "quad.toml").write_text(SHEET)
    task = plan_of(tmp_path, b'\xef\xbb\xbfvehicle = "quad.toml"\r\nwind = "roof.csv"\r\n').task
    assert (task.vehicle.mass_kg, task.wind.record) == (1.2, str(tmp_path / "roof.csv"))


def test_vehicle_table_is_a_data_sheet_or_a_change(tmp_path):
    assert plan_of(tmp_path, f"[vehicle]\n{SHEET}").task.vehicle.arm_m == pytest.approx(0.225)
    changed = plan_of(tmp_path, "vehicle.mass_kg = 0.7").task.vehicle
    assert changed == AttitudeTask().vehicle.replace(mass_kg=0.7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no settings"),
        ("step = 5", "did you mean steps"),
        ("[safe_set]\nceiling = 3", "did you mean ceiling_m"),
        ('plant = "paper"', "attitude task has no setting 'plant'"),
        ('kind = "altitude"', "kind = 'altitude'"),
        ("gamma = 0,99", "line 1"),
        ("gamma = 1.5", "gamma"),
        ("gamma = nan", "gamma"),
        ("steps = true", "steps must be a number"),
        ("seed = 1.5", "seed"),
        ("wind = 12", "wind"),
        ("wind = true", "wind"),
        ("wind = []", "wind"),
        ("wind.record_beaufort = 3", "names no record"),
        ("vehicle = 3", "vehicle"),
        ('method = "SAC"', "unknown method 'SAC'"),
        ("format_version = 2", "format_version"),
        ("#" * 1_000_001, "limit"),
    ],
    ids=lambda value: value[:24],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, text)


def test_options_win_over_the_file(tmp_path):
    (tmp_path / "c.toml").write_text('kind = "attitude"\nsteps = 10\nseed = 4\nwind = 1\n')
    arguments = ["--config", tmp_path / "c.toml", "--steps", "1e3", "--wind", "2-4", "--dry-run"]
    plan = plan_of(tmp_path, CliRunner().invoke(main, ["train", *map(str, arguments)]).stdout)
    assert (plan.recipe.steps, plan.seed, plan.task.wind.beaufort) == (1000, 4, (2, 3, 4))


def test_fine_tuning_keeps_the_task_but_not_what_was_fitted_to_the_old_vehicle():
    gains = Gains(name="PID-observer", values={"gain": 1.0})
    config = {"action": "rates", "safe_set": {"ceiling_m": 3}, "guidance": {"demonstrator": gains}}
    parent = make_plan("attitude", config)
    assert continued(parent).task == parent.task
    identified = parent.task.vehicle.replace(mass_kg=0.8, command_delay_s=0.08)
    plan = continued(parent, {"vehicle": identified})
    assert (plan.task.safe_set.ceiling_m, plan.task.delay_s) == (3, (0.08, 0.08))
    assert plan.task.guidance.demonstrator is None
    assert plan.recipe.steps == parent.recipe.steps // 4
    with pytest.raises(InputError, match="trained with action = 'rates'"):
        continued(parent, {"action": "motors"})
