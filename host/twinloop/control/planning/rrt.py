"""Paths round obstacles, from OMPL."""

import itertools
from typing import Any, Literal

import numpy as np

from twinloop.control.planning.collisions import Clearance
from twinloop.core.arrays import Floats
from twinloop.core.errors import InputError, missing_extra

Planner = Literal["rrt-connect", "rrt-star"]

# Effort is counted in iterations and not in seconds, so that a path is the same on any machine.
MOST_ITERATIONS, REFINING_ITERATIONS = 20_000, 400
SEED, STEP, SHORTCUTS = 1, 1.5, 150


def find_path(
    start: Floats, goal: Floats, limits: Floats, clearance: Clearance, planner: Planner
) -> Floats:
    """The corners of a clear path in joint space, shortened. A straight one needs no search."""
    for name, pose in (("start", start), ("goal", goal)):
        if not clearance.of_all(pose[None])[0]:
            raise InputError(
                f"No path can be planned: at its {name}, the arm is too near to the table, "
                "to an obstacle or to itself."
            )
    if clearance.along(start, goal):
        return np.array([start, goal])
    try:
        from ompl import base, geometric, util
    except ModuleNotFoundError as missing:
        raise missing_extra("Planning round an obstacle", "plan") from missing

    util.noOutputHandler()
    util.RNG.setSeed(SEED)
    joints = len(start)

    def angles(state: Any) -> Floats:
        return np.array([state[joint] for joint in range(joints)])

    class WholeMoves(base.MotionValidator):  # type: ignore[misc]
        """One batch for each move is several times as fast as one call for each pose."""

        def checkMotion(self, first: Any, second: Any) -> bool:
            return clearance.along(angles(first), angles(second))

    space = base.RealVectorStateSpace(0)
    for lower, upper in limits.T.tolist():
        space.addDimension(lower, upper)
    problem = geometric.SimpleSetup(space)
    information = problem.getSpaceInformation()
    problem.setStateValidityChecker(lambda state: bool(clearance.of_all(angles(state)[None])[0]))
    information.setMotionValidator(WholeMoves(information))
    ends = [space.allocState(), space.allocState()]
    for state, pose in zip(ends, (start, goal), strict=True):
        for joint, angle in enumerate(pose.tolist()):
            state[joint] = angle
    problem.setStartAndGoalStates(*ends)
    search = (geometric.RRTstar if planner == "rrt-star" else geometric.RRTConnect)(information)
    search.setRange(STEP)
    problem.setPlanner(search)

    # RRT* would refine for ever, so it is stopped now and then to see whether it has a path.
    for _ in range(MOST_ITERATIONS // REFINING_ITERATIONS):
        asked = itertools.count()
        problem.solve(
            base.PlannerTerminationCondition(lambda n=asked: next(n) > REFINING_ITERATIONS)
        )
        if problem.haveExactSolutionPath():
            break
    else:
        raise InputError(f"{planner} found no way round the obstacles. Move them, or the goal.")
    path, simplifier = problem.getSolutionPath(), problem.getPathSimplifier()
    simplifier.reduceVertices(path)
    simplifier.partialShortcutPath(path, SHORTCUTS, SHORTCUTS)
    simplifier.reduceVertices(path)
    return np.array([angles(state) for state in path.getStates()])
