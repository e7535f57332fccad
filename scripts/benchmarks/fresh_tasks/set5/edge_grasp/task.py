from math import radians

from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import lifted, upright
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import Placement, Task
from cpgen_tasks.cells import side_reach_cell
from cpgen_tasks.objects.colours import OAK, RED

TOP = 0.14  # High enough for the hand to lie level at the edge, clear of the table.
# Both of its sides are longer than the fingers open.
BOOK = ObjectModel((box((0.15, 0.12, 0.016), (0, 0, 0.008), colour=RED),), density=450, friction=0.6)
# The origin is under the middle of its edge on the -y side.
COUNTER = ObjectModel((box((0.26, 0.22, TOP), (0, 0.11, TOP / 2), colour=OAK),), fixed=True, friction=0.4)


def success(state):
    top = state.corners("counter")[..., 2].amax(1)
    clear = {Length("book above the counter"): state.corners("book")[..., 2].amin(1) - top - 0.03}
    return clear | lifted(state, "book") | upright(state, "book", degrees=20)


def script(arm):
    arm.close()
    behind = arm.at("book", pointing_down((0, 0.085, 0.014)))
    arm.move(pose.compose(pose.make((0, 0, 0.06)), behind))
    arm.move(behind)
    arm.move(arm.at("counter", pointing_down((0, 0.091, TOP + 0.014))), speed=0.06)
    arm.shift((0, 0.01, 0.07))
    arm.open()
    arm.move(arm.at("counter", pose.from_rpy((0, -0.11, TOP + 0.09), radians(225), 0, 0)))
    arm.pick("book", arm.at("book", pose.from_rpy((0, -0.038, 0.008), radians(270), 0, 0)), distance=0.07, lift=0.07)


TASK = Task(
    name="EdgeGrasp",
    summary="Slide a book that is too wide to grasp until it overhangs a counter, pinch it there, and lift it",
    cell=side_reach_cell(),
    objects={"counter": COUNTER, "book": BOOK},
    placements={
        "counter": Placement((-0.06, 0.03), (-0.02, 0.08), (-20, 5), source=(-0.02, 0.03, 0)),
        "book": Placement((-0.03, 0.03), (0.085, 0.125), (-10, 10), relative_to="counter"),
    },
    scale_ranges={"book": (0.95, 1.2), "counter": (0.95, 1.15)},
    success=success,
    script=script,
)
