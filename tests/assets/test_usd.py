"""A USD file's own units, colliders, masses and joints."""

import numpy as np
import pytest

from cpgen_isaac.assets.importer import Choices, import_asset
from cpgen_isaac.errors import UserError
from cpgen_isaac.geometry import pose
from cpgen_isaac.task.registry import find_task
from cpgen_isaac.usd.objects import export_object

CHEST = """#usda 1.0
(
    metersPerUnit = 0.01
    kilogramsPerUnit = 0.001
    upAxis = "Y"
)
def Xform "chest" {
    def Xform "body" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
        float physics:mass = 800
        def Cylinder "look" {
            token axis = "Y"
            double radius = 5
            double height = 8
            color3f[] primvars:displayColor = [(1, 0, 0)]
        }
        def Cube "touch" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {
            token purpose = "guide"
            double size = 8
        }
    }
    def Xform "top" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
        double3 xformOp:translate = (0, 4, -4)
        double xformOp:rotateX = -30
        token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateX"]
        def Cube "plate" (prepend apiSchemas = ["PhysicsCollisionAPI", "PhysicsMassAPI"]) {
            float physics:density = 2
            double3 xformOp:translate = (0, 0.5, 4)
            double3 xformOp:scale = (4, 0.5, 4)
            token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]
        }
    }
    def PhysicsRevoluteJoint "lid" {
        rel physics:body0 = </chest/body>
        rel physics:body1 = </chest/top>
        point3f physics:localPos0 = (0, 4, -4)
        token physics:axis = "X"
        float physics:lowerLimit = -100
        float physics:upperLimit = 0
    }
}
"""


def imported(text, tmp_path, **options):
    (tmp_path / "chest.usda").write_text(text)
    return import_asset([tmp_path / "chest.usda"], **options)


def test_colliders_masses_and_a_half_open_lid_are_kept(tmp_path):
    asset = imported(CHEST, tmp_path)
    model, lid = asset.model, asset.model.links["lid"]
    assert model.parts[0].as_box[1] == pytest.approx([0.08] * 3) and len(model.parts) == 1
    assert np.ptp(model.visual.vertices, axis=0) == pytest.approx((0.1, 0.1, 0.08), abs=1e-4)
    assert model.visual.colour == (1, 0, 0)
    assert model.density * model.parts[0].volume == pytest.approx(0.8, rel=1e-3)
    assert model.density * lid.relative_density * lid.parts[0].volume == pytest.approx(0.128, rel=1e-3)
    assert np.degrees(lid.limits) == pytest.approx((-70, 30), abs=1e-3)
    shut = pose.apply(pose.compose(asset.spec.frame.pose, lid.pose_at(lid.limits[1])), lid.parts[0].vertices)
    assert (shut[:, 2].min(), shut[:, 2].max()) == pytest.approx((0.04, 0.05), abs=1e-5)


def test_a_given_mass_is_shared_out_as_the_file_shares_its_own(tmp_path):
    spec = imported(CHEST, tmp_path, choices=Choices(mass=1.856)).spec
    assert (spec.mass, spec.links["lid"].mass) == pytest.approx((1.856, 0.256))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("PhysicsRevoluteJoint", "PhysicsSphericalJoint", "not a slide or a hinge"),
        ("token physics:axis", "quatf physics:localRot0 = (0.966, 0, 0.259, 0)\ntoken physics:axis", "along x, y or z"),
        ('def Xform "chest"', 'def Xform "chest" (references = @gone.usd@)', "missing"),
        ("metersPerUnit = 0.01", "metersPerUnit = 1", "--units cm"),
    ],
)
def test_what_cannot_be_kept_is_refused(old, new, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        imported(CHEST.replace(old, new), tmp_path)


@pytest.mark.parametrize(("task", "name"), [("MugCleanup", "cabinet"), ("MugHanging", "tree")])
def test_our_own_usd_comes_back_as_it_was(task, name, tmp_path):
    original = find_task(task).objects[name]
    export_object(tmp_path / "object.usda", original)
    asset = import_asset([tmp_path / "object.usda"])
    model = asset.model
    assert (model.fixed, model.friction) == (original.fixed, original.friction)
    assert model.density == pytest.approx(original.density, rel=1e-3)
    for ours, theirs in zip(model.parts_at_start, original.parts_at_start, strict=True):
        assert ours.vertices.mean(0) + asset.spec.frame.position == pytest.approx(theirs.vertices.mean(0), abs=1e-5)
        assert ours.volume == pytest.approx(theirs.volume, rel=1e-3)
    assert {key: link.limits for key, link in model.links.items()} == {
        key: link.limits for key, link in original.links.items()
    }
