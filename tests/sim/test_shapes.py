"""Every environment holds its own drawn shapes, in each engine."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sim_helpers import (
    SIMULATOR,
    assert_masks_show_the_scenes,
    extreme_scenes,
    grasp_cube,
    hold,
    move,
    numpy,
)

from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import Part, box
from cpgen_isaac.robot.cell import Cameras
from cpgen_isaac.robot.controller import CLOSED
from cpgen_isaac.sim.build import build
from cpgen_isaac.task.registry import find_task
from cpgen_isaac.task.state import all_hold

NEWTON = replace(SIMULATOR, physics="newton_mjwarp")
ENGINES = ["ovphysx", pytest.param("newton_mjwarp", marks=pytest.mark.slow)]


class Shapes:
    @pytest.fixture(scope="class", params=ENGINES)
    def built(self, request):
        simulator = replace(SIMULATOR, physics=request.param)
        cell = find_task(self.task).cell
        sharper = {
            name: camera.model_copy(update={"height": 160, "width": 200})
            for name, camera in cell.cameras.by_name.items()
        }
        cell = cell.model_copy(update={"cameras": Cameras(**sharper)})
        with build(extreme_scenes(self.task), cell, simulator, "depth_seg") as env:
            yield env

    @pytest.fixture
    def env(self, built):
        built.reset()
        return built

    def test_free_objects_fall_to_rest_on_their_own_underside(self, env):
        up = torch.eye(7, device=env.device)[2] * 0.005
        free = [name for name, body in env.scenes[0].bodies.items() if body.free]
        paths = [f"rigid_object/{name}/root_pose" for name in free]
        env.write_state({path: env.read_state()[path] + up for path in paths})
        hold(env, 6)
        for name in free:
            undersides = [-scene.objects[name].model.vertices[:, 2].min() for scene in env.scenes]
            assert np.ptp(undersides) > 0.004
            np.testing.assert_allclose(numpy(env.measure().height(name)), undersides, atol=5e-4)

    def test_masses_grow_with_the_shapes_and_rest_on_the_table(self, env):
        hold(env, 6)
        support = numpy(env.contact_history()[2]).mean(1)[..., 2]
        for index, (name, body) in enumerate(env.scenes[0].bodies.items()):
            if body.free:
                objects = [scene.objects[name] for scene in env.scenes]
                masses = np.array([o.asset.density * o.asset.volume * np.prod(o.shape.scales) for o in objects])
                np.testing.assert_allclose(numpy(env.scene[name].data.body_mass)[:, 0], masses, rtol=0.02)
                np.testing.assert_allclose(support[:, index], 9.81 * masses, rtol=0.05)

    def test_masks_show_the_shapes(self, env):
        assert_masks_show_the_scenes(env, env.observe())


class TestStackThree(Shapes):
    task = "StackThreeG"

    def test_a_block_on_another_is_felt_by_that_pair_alone(self, env):
        state = env.measure()
        on_top = state.pose("cubeB").clone()
        on_top[:, 2] += (state.size("cubeA") + state.size("cubeB"))[:, 2] / 2
        env.write_state({"rigid_object/cubeA/root_pose": on_top})
        hold(env, 4)
        state = env.measure()
        weight = 9.81 * numpy(env.scene["cubeA"].data.body_mass)[:, 0]
        expected = np.zeros((3, 3, 3))
        a, b = state.names.index("cubeA"), state.names.index("cubeB")
        expected[:, a, b], expected[:, b, a] = weight, -weight
        np.testing.assert_allclose(numpy(state.body_forces)[..., 2], expected, rtol=0.05, atol=1e-4)


class TestSquare(Shapes):
    task = "SquareG"

    def test_the_nut_falls_round_its_peg_and_succeeds(self, env):
        success = find_task(self.task).success
        assert not all_hold(success(env.measure())).any()
        above = env.measure().pose("square_peg").clone()
        env.write_state({"rigid_object/square_nut/root_pose": above})
        hold(env, 6)
        assert all_hold(success(env.measure())).all()
        starts = [scene.poses["square_peg"] for scene in env.scenes]
        np.testing.assert_allclose(numpy(env.measure().pose("square_peg")), starts, atol=1e-4)


class TestMugCleanup(Shapes):
    task = "MugCleanupG"

    def test_each_drawer_stops_at_its_own_travel(self, env):
        cabinet = env.scene["cabinet"]
        travel = np.array([0.135 * scene.objects["cabinet"].shape.scales[1] for scene in env.scenes])
        aside = env.measure().pose("mug") + torch.eye(7, device=env.device)[0]
        env.write_state({"rigid_object/mug/root_pose": aside})
        cabinet.actuators.target_command.set_effort_index(value=torch.full((3, 1), -40.0, device=env.device))
        hold(env, 14)
        cabinet.actuators.target_command.set_effort_index(value=torch.zeros((3, 1), device=env.device))
        np.testing.assert_allclose(numpy(env.measure().joint("cabinet.drawer")), -travel, atol=2e-3)


class TestLift(Shapes):
    task = "LiftG"

    def test_each_block_is_lifted_with_its_scenes_grip_force(self, env):
        success = find_task(self.task).success
        T_base_grasp = grasp_cube(env)
        assert not all_hold(success(env.measure())).any()
        move(env, pose.compose(pose.make((0, 0, 0.06)), T_base_grasp), 10, CLOSED)
        assert all_hold(success(env.measure())).all()
        forces = np.linalg.norm(numpy(env.measure().finger_forces)[:, :, 0, :2], axis=-1)
        np.testing.assert_allclose(forces, env.scenes[0].grip_force, rtol=0.1)


def test_newton_refuses_scenes_whose_parts_differ_in_kind():
    scene, cell = extreme_scenes("LiftG")[0], find_task("LiftG").cell
    wedge = ObjectModel((Part(scene.objects["cube"].asset.parts[0].vertices[:6]),))
    other = replace(scene, objects={"cube": replace(scene.objects["cube"], asset=wedge)})
    with pytest.raises(UserError, match="cube to have the same kinds of parts"), build([scene, other], cell, NEWTON):
        pass


@pytest.mark.slow
def test_newton_refuses_more_contacts_than_it_has_room_for():
    scene, cell = extreme_scenes("LiftG")[0], find_task("LiftG").cell
    grid = ObjectModel(tuple(box((0.01, 0.01, 0.04), (0.011 * x, 0.011 * y, 0)) for x, y in np.ndindex(6, 6)))
    scene = replace(scene, objects={"cube": replace(scene.objects["cube"], asset=grid)})
    with build([scene], cell, NEWTON) as env, pytest.raises(UserError, match="more contacts"):
        hold(env, 3)
