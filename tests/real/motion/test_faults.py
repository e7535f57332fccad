"""Each fault is injected while the tool moves. With `-s`, this prints the table of docs/real-robot.md."""

import json
import signal
from contextlib import nullcontext

import franky
import h5py
import numpy as np
import pytest
from scripted_policies import SPEED, Glide, OneTrial, run_trials

from cpgen_isaac.errors import UserError
from cpgen_isaac.robot.panda import CONTROL_DT
from cpgen_real.arm import tool_pose
from cpgen_real.trial import OLDEST_FRAME

ENDINGS = {"lost link": UserError, "interrupted": KeyboardInterrupt, "error": ZeroDivisionError}


class Faulty(Glide):
    """From when `change` is set, it is applied to each chunk. `arrivals` are the times of all the chunks."""

    change = None

    def __init__(self, stage):
        super().__init__(stage.cell)
        self.clock, self.arrivals = stage.clock, []

    def __call__(self, *arguments):
        self.arrivals.append(self.clock.now())
        actions = super().__call__(*arguments)
        return self.change(actions) if self.change else actions


# Each of these injects a fault, and returns a function that gives the time at which it became detectable.


def at(time):
    return lambda: time


def stale_frame(stage, policy, patch):
    patch.setattr(stage.cameras["wrist"], "push", lambda *_: None)
    return at(stage.cameras["wrist"].latest().time + OLDEST_FRAME)


def late_inference(stage, policy, patch):
    latency, stage.clock.latency = stage.clock.latency, 60.0
    return lambda: policy.arrivals[-1] - latency + (policy.card.horizon - 1) * CONTROL_DT


def hung_loop(stage, policy, patch):
    now = stage.clock.now()
    stage.clock.sleep(0.6)
    return at(now)


def nan_action(stage, policy, patch):
    policy.change = lambda actions: actions * np.nan
    return lambda: policy.arrivals[-1]


def jumping_action(stage, policy, patch):
    policy.change = lambda actions: actions + actions.new_tensor([0, 0, 0.5, 0, 0, 0, 0, 0])
    return lambda: policy.arrivals[-1]


def crashing_policy(stage, policy, patch):
    policy.change = lambda actions: 1 / 0
    return lambda: policy.arrivals[-1]


def reflex(stage, policy, patch):
    stage.server.reflex()
    return at(stage.clock.now())


def force(stage, policy, patch):
    patch.setattr(stage.world, "feel", lambda: None)
    stage.world.force = np.array([45.0, 45.0, 0.0])  # Under the reflex's threshold on each axis.
    return at(stage.clock.now())


def silent_link(stage, policy, patch):
    patch.setattr(stage.server, "send_state", lambda: None)
    return at(stage.clock.now())


def closed_link(stage, policy, patch):
    stage.server.hang_up()
    return at(stage.clock.now())


def lossy_link(stage, policy, patch):
    stage.server.delivered = 0.8
    return at(stage.clock.now())


def ctrl_c(stage, policy, patch):
    signal.raise_signal(signal.SIGINT)
    return at(stage.clock.now())


FAULTS = {
    stale_frame: "stale frame",
    late_inference: "late action",
    hung_loop: "late action",
    nan_action: "invalid action",
    jumping_action: "step limit",
    crashing_policy: "error",
    reflex: "reflex",
    force: "force limit",
    silent_link: "lost link",
    closed_link: "lost link",
    lossy_link: "lost link",
    ctrl_c: "interrupted",
}


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_a_fault_stops_new_motion_within_two_periods(fault, stage, rig, tmp_path, monkeypatch):
    clock, policy, cause = stage.clock, Faulty(stage), FAULTS[fault]
    moves, track, steps, detectable = [], [], [], []
    set_target = franky.CartesianImpedanceTracker.set_target

    def spy(tracker, target, twist):
        moves.extend([clock.now()] * bool(twist.linear.any()))
        set_target(tracker, target, twist)

    def each_step():
        steps.append(clock.now())
        if len(steps) == 12:
            detectable.append(fault(stage, policy, monkeypatch))

    monkeypatch.setattr(franky.CartesianImpedanceTracker, "set_target", spy)
    operator = OneTrial(rig, each_step)
    with clock.every(0.01, lambda: track.append((clock.now(), stage.world.data.qpos[:7].copy()))):
        with pytest.raises(ENDINGS[cause]) if cause in ENDINGS else nullcontext():
            run_trials(rig, policy, operator, tmp_path)
        clock.sleep(0.3)

    def position(time):
        return tool_pose(min(track, key=lambda row: abs(row[0] - time))[1], 0.1034)[:3]

    start, end = detectable[0](), clock.now()
    travel = np.linalg.norm([position(time) - position(start) for time in np.arange(start, end, 0.02)], axis=1).max()
    delay, speed = moves[-1] - start, np.linalg.norm(position(start) - position(start - 0.1)) / 0.1
    print(f"\n{fault.__name__}: at {speed:.2f} m/s, {1000 * max(delay, 0):.0f} ms of commands, {1000 * travel:.0f} mm")
    assert -2 * CONTROL_DT < delay <= 2 * CONTROL_DT
    assert speed > SPEED / 2
    if fault is not silent_link:  # A Franka stops itself when its commands cease, and franky-sim does not.
        assert travel < 0.04
        assert np.linalg.norm(position(end) - position(end - 0.2)) < 0.0005

    (trial,) = json.loads((tmp_path / "trials/results.json").read_text())["each"]
    assert not trial["success"] and trial["stop"].startswith(cause)
    with h5py.File(tmp_path / "trials/trial_001.hdf5") as log:
        assert log.attrs["stop"] == trial["stop"]
        assert len(log["actions"]) == len(log["obs/eef_pos"]) >= 9
    assert (tmp_path / "trials/trial_001.mp4").stat().st_size > 1000
