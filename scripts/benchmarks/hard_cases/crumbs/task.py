from cpgen_isaac.geometry import pose
from cpgen_isaac.geometry.model import ObjectModel
from cpgen_isaac.geometry.part import box
from cpgen_isaac.task.margins import Length
from cpgen_isaac.task.predicates import rests_on
from cpgen_isaac.task.script import pointing_down
from cpgen_isaac.task.task import ANY_YAW, Placement, Task
from cpgen_tasks.cells import simulation_cell
from cpgen_tasks.objects.colours import BRASS, GREEN, RED, STEEL
from cpgen_tasks.objects.mark import mark

SCRAPER = ObjectModel(
    (box((0.012, 0.11, 0.02), (0, 0, 0.01), colour=STEEL), box((0.02, 0.02, 0.05), (0, 0, 0.045), colour=RED))
)
CRUMB = ObjectModel((box((0.016, 0.016, 0.016), (0, 0, 0.008), colour=BRASS),), friction=0.4)
CRUMBS = {"one": -0.025, "two": 0.0, "three": 0.025}


def success(state):
    gaps = {name: state.seen_from("spot", state.pose(name)[:, :3])[:, :2].abs().amax(1) for name in CRUMBS}
    return {Length(f"{name} on the spot"): 0.06 - gap for name, gap in gaps.items()} | rests_on(state, "scraper")


def script(arm):
    arm.pick("scraper", arm.at("scraper", pointing_down((0, 0, 0.055))))
    arm.carry(arm.at("two", pose.make((-0.06, 0, 0.05))))
    arm.carry(arm.at("two", pose.make((-0.06, 0, 0.002))))
    arm.carry(arm.at("spot", pose.make((-0.015, 0, 0.002))), speed=0.08)
    arm.shift((-0.04, 0, -0.001))
    arm.open()
    arm.back_off(0.06)


TASK = Task(
    name="Crumbs",
    summary="Scrape three crumbs onto a mark in one stroke, and leave the scraper there",
    cell=simulation_cell("B"),
    objects={"scraper": SCRAPER, "spot": mark((0.12, 0.12), GREEN)} | dict.fromkeys(CRUMBS, CRUMB),
    placements={
        "scraper": Placement((-0.15, 0), (-0.3, -0.22), (-45, 45)),
        "two": Placement((-0.1, -0.05), (-0.02, 0.1), (-10, 10), keep_out=0, source=(-0.07, 0.04, 0)),
        "spot": Placement((0.08, 0.15), (-0.04, 0.12), z=0),
    }
    | {
        name: Placement((-0.015, 0.015), (y - 0.003, y + 0.003), ANY_YAW, keep_out=0, relative_to="two")
        for name, y in CRUMBS.items()
        if y
    },
    scale_ranges={"scraper": (0.9, 1.2)},
    success=success,
    script=script,
)
