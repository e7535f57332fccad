from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.geometry.solids import frame
from cpgen_isaac.task.predicates import inside, near, rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BLUE, RED, WHITE


def carton(colour):
    return ObjectModel((box((0.1, 0.036, 0.03), (0, 0, 0.015), colour=colour),), density=500, friction=0.5)


TOTE = ObjectModel(
    (box((0.18, 0.13, 0.004), (0, 0, 0.002), colour=BLUE), *frame((0.18, 0.13), (0.17, 0.12), 0.022, 0.015, BLUE)),
    fixed=True,
)


def success(state):
    others = rests_on(state, "left") | rests_on(state, "right") | near(state, "left", "right", 0.1)
    return inside(state, "wanted", "tote") | others


def script(arm):
    """No finger fits between the cartons, so the middle one is first pushed out of the row."""
    start, end = (arm.at("wanted", pointing_down((x, 0, 0.016), yaw=90)) for x in (-0.08, 0.015))
    arm.close()
    arm.approach(start)
    arm.move(end, speed=0.08)
    arm.shift((-0.005, 0, 0.07))
    arm.open()
    arm.pick("wanted", arm.at("wanted", pointing_down((0.01, 0, 0.016))), lift=0.08)
    arm.place(arm.at("tote", pose.make((0, 0, 0.006))), opening=0.4)


def shapes(draw):
    return dict.fromkeys(("wanted", "left", "right"), draw.each_axis("cartons"))


TASK = Task(
    name="Singulate",
    summary="Push the middle carton out of a tight row, grasp it, and put it in a tote",
    cell=simulation_cell("B"),
    objects={"wanted": carton(RED), "left": carton(WHITE), "right": carton(WHITE), "tote": TOTE},
    placements={
        "wanted": Placement((-0.1, 0.03), (-0.22, -0.1), (-40, 30)),
        "left": Placement((-0.008, 0.003), (0.039, 0.041), keep_out=0, relative_to="wanted"),
        "right": Placement((-0.008, 0.003), (-0.041, -0.039), keep_out=0, relative_to="wanted"),
        "tote": Placement((-0.1, 0.1), (0.15, 0.26), ANY_YAW),
    },
    scale_ranges={"cartons": (0.88, 1.15)},
    shapes=shapes,
    success=success,
    script=script,
)
