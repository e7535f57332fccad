"""The default planner: a straight move where that is free, else RRT-Connect and shortcuts, one thread for each row."""

import warp as wp
from torch import Tensor

from cpgen_isaac.planning.collision import FREE, Scene, hit, move_is_free
from cpgen_isaac.planning.planner import Paths
from cpgen_isaac.planning.shortcut import WEIGHTS, distance, shorten
from cpgen_isaac.planning.world import Situations, World
from cpgen_isaac.robot.device import launch
from cpgen_isaac.robot.kinematics import LOWER, UPPER, Joints

wp.set_module_options({"enable_backward": False, "max_unroll": 0})

LIMIT_MARGIN = 0.05  # rad, that the search keeps from the joint limits.

_MAX_NODES = 2048  # In each tree.
_MAX_WAYPOINTS = 64
_ROWS_AT_ONCE = 2048  # Their trees take 270 MB.
_STEP = 0.6  # The longest edge, in weighted radians.
_WIDENING = 0.02  # rad per iteration, by which the sampled box grows beyond the start and the goal.


@wp.func
def _nearest(nodes: wp.array[Joints], count: int, q: Joints) -> int:
    best, least = wp.int32(0), wp.float32(wp.inf)
    for index in range(count):
        square = wp.length_sq(wp.cw_mul(nodes[index] - q, WEIGHTS))
        if square < least:
            best = index
            least = square
    return best


@wp.func
def _sample(low: Joints, high: Joints, seed: int, iteration: int) -> Joints:
    """A configuration in the part of a box that is well inside the joint limits."""
    random = wp.rand_init(seed, 2 * iteration + 2)
    q = Joints()
    for j in range(7):
        least, most = LOWER[j] + LIMIT_MARGIN, UPPER[j] - LIMIT_MARGIN
        q[j] = wp.lerp(wp.clamp(low[j], least, most), wp.clamp(high[j], least, most), wp.randf(random))
    return q


@wp.func
def _step(scene: Scene, row: int, origin: Joints, target: Joints) -> tuple[Joints, bool]:
    """The end of one edge from `origin` towards `target`, and whether that edge is free."""
    length = distance(origin, target)
    end = wp.where(length > _STEP, origin + (target - origin) * (_STEP / length), target)
    if hit(scene, row, end) != FREE:
        return end, False
    return end, move_is_free(scene, row, origin, end, 0.0)


@wp.func
def _depth(parents: wp.array[int], node: int) -> int:
    depth, at = wp.int32(0), wp.int32(node)
    while at >= 0:
        depth += 1
        at = parents[at]
    return depth


@wp.func
def _trace(nodes: wp.array2d[Joints], parents: wp.array2d[int], ends: wp.vec2i, path: wp.array[Joints]) -> int:
    """Write the path through the node `ends[t]` of each tree t. Returns its count, or 0 if it does not fit."""
    first = _depth(parents[0], ends[0])
    count = first + _depth(parents[1], ends[1])
    if count > path.shape[0]:
        return 0
    for tree in range(2):
        at, place = ends[tree], first - 1 + tree
        while at >= 0:
            path[place] = nodes[tree, at]
            place += 2 * tree - 1
            at = parents[tree, at]
    return count


@wp.func
def _connect(
    scene: Scene,
    row: int,
    nodes: wp.array2d[Joints],
    parents: wp.array2d[int],
    path: wp.array[Joints],
    seed: int,
    iterations: int,
) -> int:
    """Grow the trees rooted at `nodes[:, 0]` until they meet, and write the path. Returns its count, or 0."""
    random = wp.rand_init(seed, 0)
    sizes = wp.vec2i(1, 1)
    low, high = wp.min(nodes[0, 0], nodes[1, 0]), wp.max(nodes[0, 0], nodes[1, 0])
    for iteration in range(iterations):
        tree = wp.where(sizes[0] < sizes[1], 0, 1)  # The smaller tree is the one that is hemmed in.
        other = 1 - tree
        if sizes[tree] == _MAX_NODES:
            break
        if iteration % 2 == 0:
            spread = Joints(0.3 + _WIDENING * float(iteration))
            target = _sample(low - spread, high + spread, seed, iteration)
        else:  # Short steps from the tree's own nodes find the way out of a narrow place.
            around = nodes[tree, wp.randi(random, 0, sizes[tree])]
            spread = wp.cw_div(Joints(0.4 * wp.pow(0.1, wp.randf(random))), WEIGHTS)
            target = _sample(around - spread, around + spread, seed, iteration)
        near = _nearest(nodes[tree], sizes[tree], target)
        new, free = _step(scene, row, nodes[tree, near], target)
        if not free:
            continue
        ends = wp.vec2i()
        ends[tree] = sizes[tree]
        nodes[tree, sizes[tree]] = new
        parents[tree, sizes[tree]] = near
        sizes[tree] = sizes[tree] + 1

        near = _nearest(nodes[other], sizes[other], new)
        while True:
            reached, free = _step(scene, row, nodes[other, near], new)
            if not free:
                break
            if reached == new:
                ends[other] = near
                return _trace(nodes, parents, ends, path)
            if sizes[other] == _MAX_NODES:
                break
            nodes[other, sizes[other]] = reached
            parents[other, sizes[other]] = near
            near = sizes[other]
            sizes[other] = near + 1
    return 0


@wp.kernel
def _plan(
    scene: Scene,
    starts: wp.array[Joints],
    goals: wp.array[Joints],
    seeds: wp.array[int],
    iterations: int,
    nodes: wp.array3d[Joints],
    parents: wp.array3d[int],
    paths: wp.array2d[Joints],
    counts: wp.array[int],
) -> None:
    row = wp.tid()
    start, goal, path = starts[row], goals[row], paths[row]
    count = 0
    if hit(scene, row, start) == FREE and hit(scene, row, goal) == FREE:
        if move_is_free(scene, row, start, goal, 0.0):
            count = 2
        else:
            for tree in range(2):
                nodes[row, tree, 0] = wp.where(tree == 0, start, goal)
                parents[row, tree, 0] = -1
            count = _connect(scene, row, nodes[row], parents[row], path, seeds[row], iterations)
            if count > 0:
                count = shorten(scene, row, path, nodes[row, 0], count, seeds[row])
    path[0] = start
    for index in range(wp.max(count - 1, 1), path.shape[0]):
        path[index] = goal
    counts[row] = count


class WarpPlanner:
    """Gives up on a row after `iterations` samples, or at once if its start or its goal is not free."""

    def __init__(self, world: World, iterations: int = 6000) -> None:
        self.world, self.iterations = world, iterations

    def plan(self, situations: Situations, start: Tensor, goal: Tensor, seeds: Tensor) -> Paths:
        rows = len(situations)
        if start.shape != (rows, 7) or goal.shape != (rows, 7) or seeds.shape != (rows,):
            raise ValueError(f"{rows} situations need a start and a goal of shape ({rows}, 7), and {rows} seeds")
        paths, counts = start.new_empty(rows, _MAX_WAYPOINTS, 7), seeds.new_empty(rows)
        nodes = start.new_empty(min(rows, _ROWS_AT_ONCE), 2, _MAX_NODES, 7)
        parents = seeds.new_empty(nodes.shape[:-1])
        for first in range(0, rows, _ROWS_AT_ONCE):
            batch = slice(first, first + _ROWS_AT_ONCE)
            size = len(counts[batch])
            problems = (values[batch].contiguous() for values in (start, goal, seeds))
            scene = self.world.scene(situations[batch], size)
            launch(_plan, size, scene, *problems, self.iterations, nodes, parents, paths[batch], counts[batch])
        width = max(int(counts.max()), 2) if rows else 2
        return Paths(paths[:, :width].contiguous(), counts > 0)
