"""Run an episode, walk home, learn, and repeat."""

import time
from collections.abc import Generator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from twinloop.core.episode_log import EpisodeLog, noticing_damage, stream_log
from twinloop.core.errors import InputError, OperatorNeeded
from twinloop.core.log_files import log_files
from twinloop.envs.assembly import Setup, family_of
from twinloop.envs.loop import Loop
from twinloop.envs.policies import Scripted, is_scripted
from twinloop.envs.recorder import describe_run
from twinloop.envs.results import Episode
from twinloop.envs.runner import MAX_EPISODES, play
from twinloop.hardware.priority import real_time_priority
from twinloop.learn.job import Job, Trained
from twinloop.learn.off_policy.experience import Experience
from twinloop.learn.off_policy.logged import read_experience
from twinloop.learn.on_robot.breaks import Breaks, Schedule
from twinloop.learn.on_robot.explorer import Explorer
from twinloop.learn.on_robot.link import CoachLink
from twinloop.learn.on_robot.messages import Advice, Brief, LearnerSettings, Lesson
from twinloop.learn.on_robot.summary import summarise_run
from twinloop.learn.run_folder import Checkpoint, CurvePoint, RunFolder

DEFAULT_MINUTES = 5.0
# The name under which a run logs its own episodes, and by which it knows them when it resumes.
POLICY_IN_LOGS = "learning"
# This many episodes in a row without one valid step mean that something is broken.
MOST_EMPTY_EPISODES = 5


@dataclass
class Progress:
    """Where the run stands, earlier sittings included."""

    dt: float
    wanted_seconds: float
    wanted_episodes: float
    episodes: int = 0
    steps: int = 0

    @property
    def done(self) -> float:
        shares = (self.steps * self.dt / self.wanted_seconds, self.episodes / self.wanted_episodes)
        return min(round(max(shares), 9), 1)

    def lesson(self, experience: Experience, episode: Episode, *clocks: float) -> Lesson:
        """`clocks` are the seconds on the wall, the robot's in all, and those that it waited."""
        self.episodes, self.steps = self.episodes + 1, self.steps + len(experience)
        point = CurvePoint(
            seconds=clocks[0],
            robot_seconds=self.steps * self.dt,
            mean_return=episode.total_reward,
            success_rate=episode.success,
            mean_speed=episode.metrics.get("speed"),
            done=self.done,
            total_seconds=clocks[1],
            waited_seconds=clocks[2],
        )
        return Lesson(experience, point)


def train(job: Job) -> Trained:
    began = time.monotonic()
    settings, job = job.take(LearnerSettings)
    schedule, job = job.take(Schedule, may_change=True)
    gait = str(job.start_from) if is_scripted(job.task, job.start_from or "") else None
    folder, logs = RunFolder(job.out), log_files(job.logs)
    defaults = _defaults_for_copying(job.task, logs) if gait or logs else None
    setup, start = (replace(job, start_from=None) if gait else job).set_up(defaults)
    state, _ = replace(job, kept={**job.kept, "gait": gait}).earlier_work(setup, start)
    minutes = job.robot_minutes or DEFAULT_MINUTES
    progress = Progress(setup.dt, 60 * minutes, schedule.max_episodes or np.inf)
    earlier = _earlier_lessons(folder, setup, state, progress)
    demonstrations = [episode for path in logs for episode, _ in read_experience(path, setup)]
    if logs and not demonstrations:
        raise InputError("The logs hold no episode to learn from.")
    controller_for = setup.controller(gait) if gait else None
    provenance = job.provenance(setup)
    brief = Brief(
        setup, folder, state, provenance, settings, start, bool(gait), demonstrations, earlier
    )
    with closing(CoachLink(brief)) as coach:
        # The robot is opened only once the learner is up, and has found no fault with its brief.
        advice = coach.advice()
        if progress.done < 1:
            with closing(setup.build(wrap=job.wrap)) as loop:
                # A resumed run must not repeat its first episodes.
                rng = np.random.default_rng([job.seed, progress.episodes])
                loop.seed(int(rng.integers(2**63)))
                script = Scripted(controller_for(1), loop) if controller_for else None
                explorer = Explorer(loop.dt, script, rng)
                explorer.follow(advice)
                before = _clocks(earlier[-1].point if earlier else None) - (began, 0, 0)
                _Driver(job, setup, loop, coach, explorer, schedule).run(progress, before)
        state = coach.finish()
    if not folder.policy.exists():
        raise InputError(
            f"The run ended while the gait was still walking, after {progress.episodes} episodes. "
            "Run it again with more --robot-minutes."
        )
    return summarise_run(folder, setup, state, resumed=bool(earlier))


class _Driver:
    """Plays episodes until the run is done, and hands each to the coach."""

    def __init__(
        self,
        job: Job,
        setup: Setup,
        loop: Loop,
        coach: CoachLink,
        explorer: Explorer,
        schedule: Schedule,
    ) -> None:
        self._job, self._setup, self._loop = job, setup, loop
        self._coach, self._explorer = coach, explorer
        self._breaks = Breaks(loop, coach, self._follow, schedule, setup.on == "device")
        loop.resetter = self._breaks

    def run(self, progress: Progress, before: np.ndarray) -> None:
        loop, breaks, empty = self._loop, self._breaks, 0
        with ExitStack() as stack:
            if self._setup.on == "device":
                stack.enter_context(real_time_priority())
            for episode in stack.enter_context(closing(self._episodes())):
                experience = self._explorer.experience
                clocks = before + np.array(
                    [time.monotonic(), breaks.seconds(loop.reading), breaks.waited]
                )
                self._lesson = progress.lesson(experience, episode, *clocks)
                self._coach.teach(self._lesson)
                breaks.taught(loop.reading)
                empty = 0 if len(experience) else empty + 1
                if empty >= MOST_EMPTY_EPISODES:
                    self._call_operator(
                        OperatorNeeded(f"{empty} episodes in a row failed at once. {episode.fault}")
                    )
                    empty = 0
                if progress.done >= 1:
                    break
            loop.backend.park()
            self._follow(self._coach.advice())
            loop.unwind()

    def _episodes(self) -> Generator[Episode, None, None]:
        job, about = self._job, describe_run(self._setup, POLICY_IN_LOGS, self._job.seed)
        explorer = self._explorer
        while True:
            try:
                with EpisodeLog(job.out, about) as episodes:
                    yield from play(
                        self._loop, explorer, MAX_EPISODES, episodes, job.watch, [explorer]
                    )
            except OperatorNeeded as need:
                self._call_operator(need)

    def _call_operator(self, need: OperatorNeeded) -> None:
        self._loop.backend.park()
        if self._job.wait_for_operator is None:
            raise OperatorNeeded(f"{need} Then run the same command again to resume.") from need
        self._job.wait_for_operator(str(need))

    def _follow(self, advice: Advice) -> None:
        self._explorer.follow(advice)
        self._job.report(self._lesson.point.model_copy(update={"losses": advice.losses}))


def _defaults_for_copying(task: str, logs: list[Path]) -> Mapping[str, object]:
    """A trained policy is best copied through its own adapter. Its log says which that was."""
    family = family_of(task)
    for path in logs[:1]:
        run, _ = stream_log(path)
        with noticing_damage(path):
            adapter = run["interface"]["adapter"]
            by_hand = run["policy"] == "keyboard" or is_scripted(task, run["policy"])
            if not by_hand and (adapter["name"], adapter["version"]) == family.adapter_version:
                return adapter["parameters"]
    return family.copying_defaults


def _clocks(point: CurvePoint | None) -> np.ndarray:
    if point is None:
        return np.zeros(3)
    return np.array([point.seconds, point.total_seconds, point.waited_seconds])


def _earlier_lessons(
    folder: RunFolder, setup: Setup, state: Checkpoint, progress: Progress
) -> list[Lesson]:
    """The run's own logs are its replay buffer, and an episode is in them before it is learnt."""
    lessons: list[Lesson] = []
    for path in folder.logs():
        if stream_log(path)[0]["policy"] != POLICY_IN_LOGS:
            continue
        for experience, logged in read_experience(path, setup):
            if logged.end is None:
                continue
            episode = Episode(**{key: logged.end[key] for key in Episode.__annotations__})
            wall, total, waited = _clocks(lessons[-1].point if lessons else None)
            lesson = progress.lesson(experience, episode, wall, total + episode.seconds, waited)
            if len(lessons) < len(state.curve):
                lesson = replace(lesson, point=state.curve[len(lessons)])
            lessons.append(lesson)
    if len(lessons) < len(state.curve):
        raise InputError(
            f"{folder.path} has learnt from {len(state.curve)} episodes, and its logs hold only "
            f"{len(lessons)}. Put them back, or start from its policy with another --out."
        )
    return lessons
