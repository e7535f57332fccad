from dataclasses import replace

import numpy as np
import pytest
import torch

from cpgen_isaac.dataset.records import Attempt, Simulator
from cpgen_isaac.evaluation.closed_loop import roll_out
from cpgen_isaac.evaluation.score import score
from cpgen_isaac.policy.checked import CheckedPolicy
from cpgen_isaac.policy.diffusion import DiffusionPolicy
from cpgen_isaac.raster.renderer import Renderer
from cpgen_isaac.task.registry import find_task
from cpgen_isaac.task.sampling import sample_scene
from cpgen_isaac.training.dataset import TrainingSet, unpack

TASK = find_task("StackThreeG")


class Playback:
    """In a policy's place: plays one episode's actions, and keeps what it was shown."""

    def __init__(self, card, actions):
        self.card, self.info, self.shown = card, DiffusionPolicy(card).info, []
        self._actions = torch.tensor(np.pad(actions, ((0, TASK.horizon), (0, 0)), "edge"))

    def __call__(self, observations):
        t = len(self.shown) * self.card.executed
        self.shown.append({name: values[0].cpu() for name, values in observations.items()})
        seen = observations["eef_pos"]
        return self._actions[t : t + self.card.horizon].expand(len(seen), -1, -1).to(seen.device)


@pytest.mark.parametrize(("name", "obs"), [("paper", "depth_seg"), ("small", "depth_seg"), ("small", "state")])
def test_a_rollout_shows_what_training_shows_from_the_same_state(
    stack_dataset, stack_demo, tiny_card, device, tmp_path, name, obs
):
    card = tiny_card(stack_dataset, name=name, obs=obs)
    policy, episode = Playback(card, stack_demo.executed_actions), Attempt(0, stack_demo.scene)
    roll_out(CheckedPolicy(policy), TASK, [episode], Simulator(device), 0)
    assert not episode.failure and abs(len(episode.steps) - len(stack_demo.steps)) < 10
    unpack([stack_dataset], card, tmp_path)
    steps = np.arange(0, min(len(episode.steps), len(stack_demo.steps)), card.executed)
    trained_on = TrainingSet(card, tmp_path).windows(steps)
    for key in card.inputs:
        shown, stored = torch.stack([each[key] for each in policy.shown[: len(steps)]]), trained_on[key]
        assert (shown.shape, shown.dtype) == (stored.shape, stored.dtype)
        # Physics drifts a little in a build of another size, but the first steps are the same.
        different = (shown.float() - stored.float()).abs() > (1e-3 if shown.is_floating_point() else key.count("depth"))
        assert different[:2].float().mean() < 1e-4 and different.float().mean() < 0.02, key


def test_an_episode_that_never_succeeds_fails_at_the_horizon_with_its_cause(
    stack_dataset, stack_demo, tiny_card, device
):
    policy = Playback(tiny_card(stack_dataset, obs="state"), stack_demo.executed_actions)
    episodes = [Attempt(0, stack_demo.scene), Attempt(1, sample_scene(TASK, 5, 0))]
    roll_out(CheckedPolicy(policy), replace(TASK, horizon=len(stack_demo.steps) + 20), episodes, Simulator(device), 0)
    result = score(episodes)
    assert (result["successes"], result["failed_episodes"], sum(result["failures"].values())) == (1, [1], 1)
    assert len(episodes[1].steps) == len(stack_demo.steps) + 20 > result["mean_steps"]
    assert sorted(result["by_shape"]["cubeA scale x"]["successes"]) == [0, 0, 0, 1]


def test_evaluation_scenes_are_not_those_of_a_dataset_with_the_same_seed(stack_dataset, tiny_card):
    unseen = {scene.to_json() for scene in tiny_card(stack_dataset).unseen_scenes(TASK, 0, range(20))}
    assert len(unseen) == 20 and not unseen & {sample_scene(TASK, 0, number).to_json() for number in range(20)}


@pytest.mark.slow
def test_once_an_episode_has_ended_the_others_still_see_their_own_scenes(stack_dataset, stack_demo, tiny_card, device):
    card = tiny_card(stack_dataset, name="small", obs="depth_seg")
    policy = Playback(card, stack_demo.executed_actions)
    won, lost = Attempt(0, stack_demo.scene), Attempt(1, sample_scene(TASK, 5, 0))
    task = replace(TASK, horizon=len(stack_demo.steps) + 30)
    roll_out(CheckedPolicy(policy), task, [won, lost], Simulator(device), 0)
    step = (len(policy.shown) - 1) * card.executed
    state = {path: torch.tensor(values[[step]], device=device) for path, values in lost.states_before_actions().items()}
    drawn = Renderer([lost.scene], TASK.cell, device).draw(state, ["front_depth"])["front_depth"]
    assert len(won.steps) < step and torch.equal(policy.shown[-1]["front_depth"][-1], drawn[0].cpu())
