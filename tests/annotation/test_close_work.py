"""Loads that are guided, hung on, stacked or drawn out of something, and a push before a grasp. From scripted demos."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

from cpgen_isaac.annotation.choices import Choices, Topic, question
from cpgen_isaac.annotation.propose import propose_skills
from cpgen_isaac.dataset.records import Simulator
from cpgen_isaac.demo.extract import extract
from cpgen_isaac.demo.source import read_source
from cpgen_isaac.generation.method import Budget, Method
from cpgen_isaac.generation.plan.problem import Problem
from cpgen_isaac.generation.plan.riding import riders_into
from cpgen_isaac.generation.plan.search import search
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.shape import Scale
from cpgen_isaac.rollout.scripted import record_source
from cpgen_isaac.task.predicates import near
from cpgen_isaac.task.registry import find_task
from cpgen_isaac.task.sampling import source_scene

pytestmark = pytest.mark.slow
TASKS = Path(__file__).parents[2] / "scripts/benchmarks/fresh_tasks"


def fresh_task(name):
    return find_task(next(TASKS.glob(f"*/{name}")))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    @cache
    def task_and_demo(name):
        task, path = fresh_task(name), tmp_path_factory.mktemp(name) / "source.hdf5"
        record_source(task, path, Simulator())
        return task, read_source(path)

    return task_and_demo


@pytest.fixture(scope="module")
def proposed(recorded):
    return cache(lambda name: extract(*recorded(name), propose_skills(*recorded(name))))


@pytest.mark.parametrize("section", [1.0, 1.25])
def test_a_bolt_of_any_size_stays_on_its_axis(proposed, section):
    (drag,) = proposed("barrel_bolt")
    T = drag.adapt([(Scale((section, 1, section)), Scale())], drag.turns(False, False))[0, 0]
    T = T[drag.stroke.first : drag.stroke.last + 1]
    assert np.abs(pose.compose(T, pose.inverse(T[0]))[:, [0, 2]]).max() < 0.002


def test_only_the_walls_that_its_outline_meets_move_the_end_of_a_drag(proposed):
    assert proposed("barrel_bolt")[0].stroke.walls.room.min() > -0.02


def test_a_short_move_is_a_slip_only_if_success_does_not_need_it(recorded):
    task, demo = recorded("shelve_book")
    slide, *_ = propose_skills(task, demo)
    assert (slide.reference, slide.goal) == ("second", "first")  # It ends against that book.
    anywhere = replace(task, success=lambda state: near(state, ("returned", "base"), ("rack", "returned"), 0.012))
    assert [skill.reference for skill in propose_skills(anywhere, demo)] == ["returned", "rack"]


def test_what_is_pushed_and_then_grasped_is_pushed_to_a_place_from_the_demos_side(proposed):
    push = proposed("edge_grasp")[0].skill
    assert push.goal == "counter" and not push.symmetries


def test_a_load_does_not_step_off_what_it_has_hooked_and_carries_it_gently(proposed):
    *_, hook, put_back = proposed("spool")
    assert np.diff(hook.T_reference_actor[:-1, 2]).min() > -0.001
    assert put_back.swings and not hook.swings


def test_a_transit_knows_where_a_rider_hangs(proposed):
    task, constraints = fresh_task("spool"), proposed("spool")
    problem = Problem([source_scene(task)], constraints, task.cell, Method(), "cpu")
    hooked = search(problem, torch.arange(1), problem.passes[0], Budget()).trajectories[-2]
    ((body, T_tool_roll),) = riders_into(problem, len(constraints) - 1, hooked).items()
    assert problem.names[body] == "roll" and T_tool_roll[0, :3].norm() == pytest.approx(0.09, abs=0.01)


def test_turns_of_a_reference_that_only_repeat_the_loads_are_left_out(proposed):
    assert [each.of for each in proposed("pipette")[1].skill.symmetries] == ["actor"]


def test_a_load_is_followed_from_above_the_mouth_of_its_holder(proposed):
    assert proposed("pipette")[-1].T_reference_actor[0, 2] > 0.09


def test_a_moment_that_is_tied_to_no_body_stays_in_its_visit_and_so_does_each_dip(proposed):
    assert [each.skill.reference for each in proposed("staining")] == ["carrier", "dye", "rinse", "blotter"]
    assert len(proposed("staining")[2].turning_points) == 3


def test_a_stack_is_held_by_its_outermost_part_and_approached_from_above_its_riders(proposed):
    grasp = proposed("nest_cups")[-2]
    assert grasp.riders == {"green": "red", "blue": "red"}
    assert grasp.T_reference_actor[0, 2] > 0.11  # The top cup's rim is at 0.093.


def test_the_transit_to_a_grasp_knows_where_the_riders_are(proposed):
    task = fresh_task("nest_cups")
    problem = Problem([source_scene(task)], proposed("nest_cups")[:-1], task.cell, Method(), "cpu")
    searches = (search(problem, torch.arange(1), each, Budget()) for each in problem.passes)
    *_, stacked, grasp = next(found for found in searches if not found.failures).trajectories
    blue = problem.names.index("blue")
    assert torch.equal(grasp.T_base_body[:, 0, blue], stacked.T_base_after[:, blue])


def test_what_is_drawn_off_a_rail_may_go_as_far_as_that_reaches(recorded):
    task, demo = recorded("peg_hook")
    assert propose_skills(task, demo)[0].goal is None
    grasp, _ = extract(task, demo, propose_skills(task, demo, Choices({question(Topic.GOAL): "display"})))
    assert grasp.stroke.goal == "display" and grasp.stroke.docking
