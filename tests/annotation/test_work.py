"""Demos in which more is done than picking and placing. They are tasks of the benchmark, which we do not ship."""

from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch

from cpgen_isaac.annotation.choices import Choices, Topic
from cpgen_isaac.annotation.propose import Proposer, propose_skills
from cpgen_isaac.dataset.failures import Cause
from cpgen_isaac.dataset.records import Simulator
from cpgen_isaac.demo.extract import extract
from cpgen_isaac.demo.source import read_source
from cpgen_isaac.errors import UserError
from cpgen_isaac.generation.run.config import GenerationSettings
from cpgen_isaac.generation.run.wave import run_attempts
from cpgen_isaac.geometry import pose
from cpgen_isaac.proving.proposals import Proposals
from cpgen_isaac.rollout.scripted import record_source
from cpgen_isaac.task.predicates import held_for, released, upright
from cpgen_isaac.task.registry import find_task

TASKS = Path(__file__).parents[2] / "scripts/benchmarks/user_tasks"


@cache
def load(name):
    return find_task(TASKS / name), read_source(TASKS / name / "source.hdf5")


def proposed(name, success=None):
    task, demo = load(name)
    return propose_skills(replace(task, success=success or task.success), demo)


def roles(skills):
    return [(skill.actor, skill.reference, skill.goal) for skill in skills]


def at_rest(state):
    return released(state, "bottle") | upright(state, "bottle")


@pytest.mark.parametrize("success", [None, lambda state: released(state, "lid")], ids=["tested", "not tested"])
def test_a_turn_after_contact_is_kept(success):
    task, demo = load("jar")
    _, place = extract(task, demo, proposed("jar", success))
    seated = place.T_reference_actor[:-1][place.T_reference_actor[:-1, 2] < 0.078]
    assert np.degrees(pose.distance(seated[0], seated)[1].max()) == pytest.approx(90, abs=3)


@pytest.mark.parametrize("success", [None, at_rest], ids=["tested", "not tested"])
def test_pouring_and_putting_back_are_two_skills(success):
    skills, (_, demo) = proposed("pour", success), load("pour")
    assert roles(skills) == [("gripper", "bottle", None), ("bottle", "cup", None), ("bottle", "bottle", None)]
    tilts = np.degrees(pose.distance(demo.T_world_object["bottle"][0], demo.T_world_object["bottle"])[1])
    outside = np.delete(tilts, np.arange(*skills[1].steps))
    assert tilts.max() > 95 and outside.max() < 36


def test_the_keypoints_of_a_visit_are_at_the_site_that_success_reads():
    pour = proposed("pour")[1]
    assert np.mean(pour.keypoints, axis=0) == pytest.approx((0, 0, 0.2))
    assert [(each.of, each.order) for each in pour.symmetries] == [("reference", 8), ("actor", 8)]


def test_a_timed_condition_keeps_the_demos_timing_and_is_judged():
    def tipped_for(seconds):
        return lambda state: (
            held_for(state, "poured", {"tipped": state.tilt("bottle") > 1.65}, seconds) | at_rest(state)
        )

    assert [skill.timing for skill in proposed("pour", tipped_for(1.5))] == [None, "demo", None]
    with pytest.raises(UserError, match='"poured" is short by'):
        proposed("pour", tipped_for(5))


def test_a_stroke_has_the_goal_that_success_measures_against():
    assert roles(proposed("sweep")) == [("gripper", "brush", None), ("brush", "block", "region")]
    past_a_line = proposed("sweep", lambda state: {"past": 0.02 - (state.table_pose("block")[:, 1] - 0.16).abs()})
    assert past_a_line[1].goal == "table"


def test_what_slides_in_is_led_by_its_front():
    assert np.mean(proposed("rack")[1].keypoints, axis=0) == pytest.approx((0.055, 0, 0), abs=0.003)


def test_a_test_of_force_does_not_get_the_demo_refused():
    def pressed(state):
        force = state.body_forces[:, state.names.index("lid"), state.names.index("jar")].norm(dim=-1)
        return {"pressed": state.ever("pressed", force > 10)} | released(state, "lid")

    assert proposed("jar", pressed)[1].press == 15


def test_nor_does_a_memory_of_the_tasks_own_making():
    def counted(state):
        state.latches["steps"] = state.latches.get("steps", 0) + (state.tilt("bottle") > 1.65).int()
        return {"poured": state.latches["steps"] > torch.tensor(20)} | at_rest(state)

    assert roles(proposed("pour", counted)) == roles(proposed("pour"))


def test_alternatives_give_other_proposals():
    proposer, choices = Proposer(*load("sweep")), Choices()
    first = proposer.skills(choices)
    changed = {
        each.topic for each in choices.alternatives if proposer.skills(Choices({each.question: each.answer})) != first
    }
    assert changed >= {Topic.CUT, Topic.KEYPOINTS, Topic.FREEDOM, Topic.SPEED}
    assert proposer.skills(Choices({"keypoints at step 1": "of another demo"})) == first


def test_where_nothing_is_kept_the_literal_proposal_comes_first_and_pairs_of_changes_last():
    proposals = Proposals(Proposer(*load("sweep")))
    proposals.first.outcomes[0] = Cause.COLLISION.at(1, "", 0.0)
    literal, *others = islice(proposals.changes_to(proposals.first), 40)
    assert all(skill.timing == "demo" and not skill.symmetries for skill in literal.skills[1:])
    assert literal.skills[1].may_touch == ("block", "region")
    assert (len(others[0].answers), len(others[-1].answers)) == (1, 2)


def recorded(name, folder, device):
    task = find_task(TASKS.parent / name)
    record_source(task, folder / "source.hdf5", Simulator(device))
    return task, read_source(folder / "source.hdf5")


@pytest.mark.slow
def test_keys_are_pressed_in_their_order(tmp_path, device):
    skills = propose_skills(*recorded("fresh_tasks/set1/keypad", tmp_path, device))
    assert [skill.reference for skill in skills] == ["keypad.three", "keypad.two", "keypad.one"]


@pytest.mark.slow
def test_what_is_built_on_has_no_freedom_and_is_placed_by_what_is_there_already(tmp_path, device):
    _, pier, _, plank = propose_skills(*recorded("fresh_tasks/set2/bridge", tmp_path, device))
    assert (pier.reference, pier.symmetries, pier.slack) == ("pier", (), None)
    assert all(each.of == "actor" for each in plank.symmetries)


@pytest.mark.slow
def test_a_rider_is_carried_until_it_is_tipped_out(tmp_path, device):
    task, demo = recorded("fresh_tasks/set2/dice", tmp_path, device)
    grasp, tip, _ = extract(task, demo, propose_skills(task, demo))
    assert grasp.riders == {"die": "cup"} and tip.rider_ends["die"][0] == "tray"


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        f"hard_cases/{name}"
        for name in ("caliper", "card", "detour", "lunchbox", "maze", "outline", "press_fit", "reach", "warm")
    ]
    + [f"fresh_tasks/set4/{name}" for name in ("buzz_wire", "forklift", "shoot", "tape")],
)
def test_the_first_proposal_does_the_task_in_new_scenes(name, tmp_path, device):
    recorded(name, tmp_path, device)
    settings = GenerationSettings(TASKS.parent / name, obs="state", input_files=[tmp_path / "source.hdf5"])
    assert sum(not each.failure for each in run_attempts(settings, range(3), 3, device)) >= 2


@pytest.mark.slow
def test_what_a_skill_knocks_down_is_expected_where_it_landed(tmp_path, device):
    task, demo = recorded("hard_cases/dispenser", tmp_path, device)
    plunge, grasp, _ = extract(task, demo, propose_skills(task, demo))
    _, T_start_end = plunge.displaced["sweet"]
    start, landed = demo.T_world_object["sweet"][[0, grasp.skill.steps[0]]]
    assert pose.compose(start, T_start_end)[:3] == pytest.approx(landed[:3], abs=0.002) and landed[2] < start[2] - 0.02
