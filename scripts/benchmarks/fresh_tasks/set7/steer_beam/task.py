from math import atan2, pi

import torch

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import lathe, rod
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import rests_on, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, CHARCOAL, GREEN, RED, WHITE

BEAM = 0.03  # The beam's height. It leaves the laser along +x.
LASER = ObjectModel(
    (box((0.07, 0.035, 0.045), (-0.045, 0, 0.0225), colour=CHARCOAL), rod((-0.01, 0, BEAM), (0, 0, BEAM), 0.007, RED)),
    fixed=True,
    sites={"aperture": (0, 0, BEAM), "spot": (0.14, 0, BEAM)},
)
MIRROR = ObjectModel(
    (
        box((0.036, 0.044, 0.008), (-0.008, 0, 0.004), colour=BLUE),
        box((0.018, 0.044, 0.048), (-0.011, 0, 0.032), colour=BLUE),
        box((0.002, 0.04, 0.036), (-0.001, 0, BEAM), colour=WHITE),
    ),
    density=2700,
    sites={"face": (0, 0, BEAM), "grip": (-0.011, 0, 0.042)},
)
SENSOR = ObjectModel(
    (lathe([(0.025, 0), (0.025, 0.01)], colour=CHARCOAL), lathe([(0.018, 0.01), (0.018, 0.048)], colour=GREEN)),
    fixed=True,
    sites={"middle": (0, 0, BEAM), "rim": (0.018, 0, BEAM)},
)


def success(state):
    """Trace the beam in the mirror's frame, where the glass is the plane x = 0."""
    points = ("laser", "aperture"), ("laser", "spot"), ("sensor", "middle")
    source, spot, sensor = (state.seen_from("mirror", state.site(*point))[:, :2] for point in points)
    beam = torch.nn.functional.normalize(spot - source, dim=-1)
    hit = source + beam * source[:, :1] / (-beam[:, :1]).clamp(min=1e-3)
    reflected = torch.stack((-beam[:, 0], beam[:, 1]), dim=-1)
    reach = ((sensor - hit) * reflected).sum(dim=-1, keepdim=True).clamp(min=0)
    miss = (hit + reach * reflected - sensor).norm(dim=-1)
    return (
        {
            Length("mirror faces the laser"): source[:, 0],
            Length("beam on the mirror"): 0.02 * state.scales("mirror")[:, 1] - hit.norm(dim=-1),
            Length("beam on the sensor"): state.local_site("sensor", "rim")[:, 0] - miss,
        }
        | upright(state, "mirror", 3)
        | rests_on(state, "mirror")
    )


def shapes(draw):
    width = draw("sensor")
    return {"mirror": (draw("mirror"), draw("mirror"), draw("mirror")), "sensor": (width, width, 1.0)}


def script(arm):
    """Stand the mirror in the beam, facing halfway between the laser and the sensor."""
    spot = arm.models["laser"].sites["spot"][0]
    x, y = pose.relative(arm.at("laser", pose.make()), arm.at("sensor", pose.make()))[:2]
    facing = (atan2(y, x - spot) - pi) / 2
    arm.pick("mirror", arm.at("mirror", pointing_down(arm.models["mirror"].sites["grip"])), lift=0.08)
    arm.place(arm.at("laser", pose.make((spot, 0, 0.001), (0, 0, facing))), height=0.07)


TASK = Task(
    name="SteerBeam",
    summary="Stand a mirror in a laser's beam, turned so that it reflects the beam onto a sensor",
    cell=simulation_cell("B"),
    objects={"laser": LASER, "sensor": SENSOR, "mirror": MIRROR},
    placements={
        "laser": Placement((-0.12, -0.02), (-0.05, 0.05), (70, 110)),
        "sensor": Placement((0.1, 0.18), (-0.17, -0.13), z=0.0, relative_to="laser"),
        "mirror": Placement((0.0, 0.13), (-0.23, -0.15), (-80, 20)),
    },
    scale_ranges={"mirror": (0.85, 1.25), "sensor": (0.9, 1.3)},
    shapes=shapes,
    success=success,
    script=script,
)
