"""A curriculum: several stages in turn, each starting from what the one before has learnt."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from twinloop.core.policy_file import Provenance
from twinloop.learn.job import Job, Stage, Trained
from twinloop.learn.run_folder import CurvePoint, RunFolder


@dataclass(frozen=True)
class Course:
    """What one stage trains on."""

    # Its last part names the stage's folder.
    name: str
    task: str
    robot_minutes: float
    settings: Mapping[str, object] = field(default_factory=dict)


def train_in_stages(
    job: Job, courses: Sequence[Course], provenance: Provenance, learn: Callable[[Job], Trained]
) -> Trained:
    """The last stage is the job's own. The others get folders in its folder, and resume there.

    `--robot-minutes` is shared out in proportion to the courses' own. If it is raised, a stage
    that the next has already started from is left alone, and the last stage takes its share.
    """
    # A folder that holds another run is refused now, and not after the earlier stages.
    job.earlier_work(*job.set_up())
    usual = sum(course.robot_minutes for course in courses)
    folders = [RunFolder(job.out / Path(course.name).name) for course in courses[:-1]]
    folders.append(RunFolder(job.out))
    whole = Trained(job.out, provenance.trained_on, 0, 0, (), False)
    earlier: RunFolder | None = None
    policies, done = {}, 0.0
    for course, folder, later in zip(courses, folders, [*folders[1:], None], strict=True):
        share = course.robot_minutes / usual
        minutes = job.robot_minutes * share if job.robot_minutes else course.robot_minutes
        if later is None:
            minutes = max(minutes, (job.robot_minutes or usual) - whole.robot_seconds / 60)
        shifted = partial(_within, whole, done, share)
        so_far = {"task": course.task, "robot_seconds": whole.robot_seconds}
        passed_on = later is not None and later.checkpoint.exists()
        own = replace(
            job,
            task=course.task,
            out=folder.path,
            settings={**job.settings, **course.settings},
            robot_minutes=minutes,
            start_from=earlier.policy if earlier else job.start_from,
            report=partial(_report, job, course.name if later else None, shifted),
            stage=Stage(provenance.model_copy(update=so_far), earlier, passed_on),
        )
        trained = learn(own)
        whole = replace(
            trained,
            seconds=whole.seconds + trained.seconds,
            robot_seconds=whole.robot_seconds + trained.robot_seconds,
            curve=(*whole.curve, *map(shifted, trained.curve)),
            resumed=whole.resumed or trained.resumed,
        )
        earlier, policies[course.name], done = folder, str(trained.policy), done + share
    return replace(whole, figures={**whole.figures, "stages": policies})


def _within(before: Trained, done: float, share: float, point: CurvePoint) -> CurvePoint:
    """A stage's point on the whole curriculum's clocks."""
    return point.model_copy(
        update={
            "seconds": before.seconds + point.seconds,
            "robot_seconds": before.robot_seconds + point.robot_seconds,
            "done": done + share * point.done,
        }
    )


def _report(
    job: Job, name: str | None, shifted: Callable[[CurvePoint], CurvePoint], point: CurvePoint
) -> None:
    job.report(shifted(point).model_copy(update={"stage": name}))
