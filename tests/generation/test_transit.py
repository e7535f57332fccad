from dataclasses import replace

import numpy as np
import torch
from search_scenes import CUBE_X, OURS, TABLE_TOP, lift

from cpgen_isaac.generation.method import METHODS
from cpgen_isaac.generation.plan.transit import LEAST_CLEARANCE, plan_transit
from cpgen_isaac.geometry import pose
from cpgen_isaac.planning.rrt import WarpPlanner
from cpgen_isaac.planning.world import FREE, CollisionQuery
from cpgen_isaac.robot.kinematics import tool_pose
from cpgen_isaac.robot.tensors import tensor
from cpgen_isaac.solver.keypoints import reach

HEIGHT = TABLE_TOP + 0.08
LEFT, RIGHT = (CUBE_X, 0.25, HEIGHT), (CUBE_X, -0.25, HEIGHT)


def wall(height):
    """Between the two ends of the transit."""
    return [((CUBE_X + 0.05, 0, TABLE_TOP + height / 2), (0.3, 0.01, height))]


class Transit:
    """Of the empty gripper, pointing down. `tool` (N, 3) and `q` (1, N, 7) are dense along it."""

    def __init__(self, obstacles=(), method=OURS, start=LEFT, goal=RIGHT, load=None, rider=None):
        """The cube may be a `load` or a `rider`, so far (m) below the tool."""
        problem = lift(method, obstacles)
        self.ends = [
            reach(problem.arm, tensor(pose.make([end], (np.pi, 0, 0)), "cpu"), problem.robot) for end in (start, goal)
        ]
        zero, identity = torch.zeros(1, dtype=torch.int32), tensor(pose.IDENTITY[None], "cpu")
        finger = torch.full((1,), 0.04)
        self._query = CollisionQuery(zero, problem.T_base_body, finger, zero - 1, identity, 0 * finger, zero, zero)
        self._world = problem.world
        self.with_cube = replace(
            self._query, held=zero, T_tool_held=tensor(pose.make([(0, 0, load or rider or 0)]), "cpu")
        )
        query, riders = self.with_cube if load else self._query, [self.with_cube] * bool(rider)
        paths = plan_transit(problem, WarpPlanner(problem.world), query, *self.ends, zero, riders)
        self.solved, self.waypoints = bool(paths.solved), paths.waypoints
        fractions = torch.linspace(0, 1, 40)[:, None]
        self.q = torch.lerp(self.waypoints[:, :-1, None], self.waypoints[:, 1:, None], fractions).flatten(1, 2)
        self.tool = tool_pose(self.q[0], problem.robot)[:, :3].numpy()

    def keeps(self, margin, q=None):
        query = replace(self._query, margin=torch.full((1,), margin))
        return bool((self._world.hits(query, self.q if q is None else q) == FREE).all())


def test_with_nothing_in_the_way_it_is_the_straight_joint_move():
    transit = Transit()
    assert transit.solved and torch.equal(transit.waypoints[0].unique_consecutive(dim=0), torch.cat(transit.ends))


def test_it_goes_up_and_over_a_low_wall_with_more_room_than_the_planner_leaves():
    lifted, planned = Transit(wall(0.12)), Transit(wall(0.12), OURS.without("lifted_transits"))
    assert lifted.solved and lifted.keeps(0.017)
    assert np.abs(lifted.tool[np.abs(lifted.tool[:, 2] - HEIGHT) < 0.04, 1]).min() > 0.24  # It rises on the spot.
    assert planned.solved and planned.keeps(0.009) and not planned.keeps(0.017)


def test_the_planner_takes_it_round_a_wall_that_is_too_high():
    transit = Transit(wall(0.4))
    assert transit.solved and transit.keeps(0.009)
    assert torch.equal(transit.waypoints[:, [0, -1]], torch.stack(transit.ends, 1))


def test_there_is_no_transit_to_a_goal_inside_an_obstacle():
    assert not Transit([(RIGHT, (0.1, 0.1, 0.05))]).solved


def test_from_a_cramped_start_it_first_steps_clear_so_that_the_rest_is_roomy():
    options = {"obstacles": wall(0.4), "start": (CUBE_X, 0.25, TABLE_TOP + 0.012)}
    stepped, direct = Transit(**options), Transit(**options, method=OURS.without("step_clear"))
    assert stepped.solved and stepped.keeps(LEAST_CLEARANCE) and not stepped.keeps(0.004, stepped.ends[0][:, None])
    assert stepped.keeps(0.009, stepped.q[:, 40:])
    assert direct.solved and not direct.keeps(0.004, direct.q[:, 40:])


def test_it_goes_over_what_only_a_rider_would_hit():
    ends = {"start": np.add(LEFT, (0, 0, 0.1)), "goal": np.add(RIGHT, (0, 0, 0.1))}
    for rider in (None, 0.1):
        transit = Transit(wall(0.1), **ends, rider=rider)
        assert (transit.tool[:, 2].max() > HEIGHT + 0.13) == bool(rider)


def test_a_load_that_is_only_just_clear_is_raised_first():
    transit = Transit(load=0.052)
    assert transit.tool[39, 2] > HEIGHT + 0.025


def test_mimicgens_transit_is_a_straight_line_of_the_tool_through_whatever_is_there():
    transit = Transit(wall(0.12), METHODS["mimicgen"])
    assert transit.solved and not transit.keeps(0.0)
    assert np.abs(transit.tool[:, [0, 2]] - (CUBE_X, HEIGHT)).max() < 0.002
