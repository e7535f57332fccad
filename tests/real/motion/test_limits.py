import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.robot.cell import Box, Cell, Workspace
from cpgen_isaac.schema import read_yaml
from cpgen_real.chunks import Chunks
from cpgen_real.gripper import GripperGoals
from cpgen_real.safety import Limiter, Stop
from cpgen_real.tracking import fit_tracking

START = pose.make((0.5, 0, 0), (np.pi, 0, 0))


@settings(max_examples=20, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**32))
def test_any_walk_of_actions_is_kept_inside_and_slow(task, seed):
    cell = task.cell.model_copy(update={"workspace": Workspace(low=(0.4, -0.1, -0.3), high=(0.6, 0.1, 0.1))})
    rng, limiter, asked = np.random.default_rng(seed), Limiter(cell, START), START
    for _ in range(40):
        before, step = limiter.sent, pose.make(rng.uniform(-0.05, 0.05, 3), rng.uniform(-0.4, 0.4, 3))
        asked = pose.compose(asked, step)
        sent = limiter(np.array([*asked[:3], *asked[3:] * rng.choice([-1.1, 0.9]), 1]))
        distance, angle = pose.distance(before, sent)
        assert distance <= cell.robot.max_speed * 0.05 + 1e-9
        assert angle <= cell.robot.max_turn_rate * 0.05 + 1e-9
        assert (sent[:3] >= cell.bounds[0] - 1e-9).all() and (sent[:3] <= cell.bounds[1] + 1e-9).all()
        assert sent[2] > cell.table.position[2]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ([*START, np.nan], "invalid action"),
        ([0.5, 0, 0, 0, 0, 0, 0, 1], "invalid action"),
        ([0.5, 0, 0.11, *START[3:], 1], "step limit"),
        ([*pose.compose(START, pose.make(rotation=(0, 0, 1))), 1], "step limit"),
        ([0.52, 0, 0, *START[3:], 1], "obstacle"),
    ],
)
def test_a_wrong_action_stops(task, action, cause):
    cell = task.cell.model_copy(update={"obstacles": (Box(position=(0.56, 0, 0), size=(0.1, 0.1, 0.1)),)})
    with pytest.raises(Stop, match=cause):
        Limiter(cell, START)(np.array(action, float))


@pytest.mark.parametrize("text", ["{max_speed: 3}", "{max_force: 70}", "{address: 'a b'}", "{stiffness: .nan}"])
def test_an_unsafe_limit_is_refused(task, tmp_path, text):
    (tmp_path / "cell.yaml").write_text(f"robot: {text}")
    with pytest.raises(UserError, match="robot"):
        read_yaml(tmp_path / "cell.yaml", Cell, task.cell)


def line(observed, offset=0.0, grip=1):
    """A chunk whose x is the time that each row is for."""
    return np.array([[observed + 0.05 * row, offset, 0, *START[3:], grip] for row in range(16)])


@pytest.mark.parametrize(("latency", "last_row"), [(0.05, 7), (0.1, 7), (0.2, 11), (0.3, 12), (0.35, 13)])
def test_rows_are_played_on_time_whatever_the_latency(latency, last_row):
    chunks, asked, ages = Chunks(8), None, []
    chunks.add(line(0), -latency, 0)
    newest = 0
    for now in 0.05 * np.arange(100):
        if asked is not None and now > asked + latency - 1e-9:
            chunks.add(line(asked), asked, now)
            newest, asked = asked, None
        asked = now if asked is None and chunks.wanted(now) else asked
        assert chunks.action(now)[0] == pytest.approx(now)
        ages.append(now - newest)
    assert max(ages) == pytest.approx(0.05 * last_row)


def test_a_new_chunk_is_blended_in_but_for_its_gripper():
    chunks = Chunks(8)
    chunks.add(line(0), 0, 0)
    chunks.add(line(0.32, offset=0.04, grip=-1), 0.32, 0.4)
    actions = np.array([chunks.action(0.4 + 0.05 * step) for step in range(5)])
    np.testing.assert_allclose(actions[:, 0], 0.4 + 0.05 * np.arange(5))
    np.testing.assert_allclose(actions[:, 1], [0.01, 0.02, 0.03, 0.04, 0.04])
    assert (actions[:, 7] == -1).all()
    with pytest.raises(Stop, match="late action"):
        chunks.action(1.1)


def test_noisy_gripper_commands_become_few_goals():
    goals, commands = GripperGoals(), [0.97, 1.02, 0.3, -0.5, -0.98, -0.7, -1, 0.01, -0.02, 0.05, 0.9]
    expected = [0.08] * 4 + [0] * 4 + [0.0392] * 2 + [0.08]
    assert [goals(command) for command in commands] == pytest.approx(expected)


@pytest.mark.parametrize("lag", [0.0, 0.04, 0.2])
def test_the_fit_recovers_a_lag_and_an_offset(lag):
    sent = 0.2 * (1 - np.cos(np.linspace(0, 5, 80).clip(max=np.pi)))[:, None] * (1, 0.5, 0)
    rate, reached = 1 - np.exp(-0.05 / lag) if lag else 1, [sent[0]]
    for goal in sent:
        reached.append(reached[-1] + rate * (goal - reached[-1]))
    found = fit_tracking(sent, np.array(reached[1:]) + (0.003, 0, 0.004))
    assert found[:2] == pytest.approx((lag, 0.005), abs=0.001)
