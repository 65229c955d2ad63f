"""Train: start or resume a run, and watch it learn."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Grid, Horizontal
from textual.widgets import Input, Label, Select

from twinloop.app.options import parse_settings
from twinloop.app.tui.canvas import Ink
from twinloop.app.tui.choices import file_name, in_twin
from twinloop.app.tui.families.base import Family
from twinloop.app.tui.look import FAINT, GREEN
from twinloop.app.tui.messages import Done, Job, Learnt, Moment, News, Pause, Train
from twinloop.app.tui.screens.page import Page
from twinloop.app.tui.widgets.chart import Chart
from twinloop.app.tui.widgets.drawing import Drawing, Row, words
from twinloop.app.tui.widgets.fields import Choice, Field
from twinloop.app.tui.widgets.meters import HealthLine, bar
from twinloop.app.tui.widgets.views import MapView
from twinloop.core.errors import InputError, TwinloopError
from twinloop.envs.catalogue import find_task
from twinloop.learn.run_folder import CurvePoint, RunFolder

DEFAULT = "default"
# The time left goes by the pace over this many points.
PACE_POINTS = 20


class TrainScreen(Page):
    tab = "Train"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("g", "go", "Go, or resume"),
        Binding("x", "stop", "Stop"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.curve: list[CurvePoint] = []
        self._charts = {
            "mean_return": Chart("Return", "{:z.1f}", Ink.BODY),
            "success_rate": Chart("Success", "{:.0%}", Ink.GOAL, (0, 1)),
            "mean_speed": Chart("Speed, m/s", "{:z.2f}", Ink.ACCENT),
        }
        self._charts["mean_speed"].add_class("optional", "empty")
        self._map, self.progress = MapView(), Progress()
        self._health, self._frame_rate = HealthLine(), 1.0
        self._algo = Choice("algo", [DEFAULT])
        self._out, self._minutes = Field("out"), Field("minutes", DEFAULT)
        self._start_from = Field("start", "nothing")
        self._logs = Field("logs", "none")
        self._settings = Field("settings", "none, or KEY=VALUE as for --set")

    def body(self) -> ComposeResult:
        self._where = Choice("where", list(dict.fromkeys(["twin", self.cockpit.place.on])))
        with Grid(classes="form"):
            yield from (Label("Task"), self.task_choice(), Label("Folder"), self._out)
            yield from (Label("Where"), self._where, Label("Start from"), self._start_from)
            yield from (Label("Learner"), self._algo, Label("Learn logs"), self._logs)
            yield from (Label("Robot-min"), self._minutes, Label("Settings"), self._settings)
        yield Horizontal(Container(*self._charts.values(), id="charts"), self._map, id="learning")
        yield self.progress
        yield self._health

    def prepare(self, family: Family | None) -> None:
        app = self.cockpit
        self._algo.offer([DEFAULT, *find_task(app.task_name).learners])
        self._logs.placeholder = f"none, or {app.place.folder / 'demonstrations'}"
        self._start_from.placeholder = "nothing, or 'shipped', or a policy"
        self._map.prepare(family)
        self._frame_rate = family.setup.frame_rate if family else 1.0
        self._name_folder()

    def on_select_changed(self, event: Select.Changed) -> None:
        if event.select is self._where:
            self._name_folder()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self._out and not self.at_work:
            if event.value != self._default_folder():
                self.say("")
            self._show_earlier_work(Path(event.value).expanduser())

    def on_input_submitted(self) -> None:
        self.action_go()

    def action_go(self) -> None:
        if self.at_work:
            self.cockpit.order(Pause(False))
            return
        try:
            self.cockpit.start(self._job(), self)
        except TwinloopError as error:
            self.say(str(error), "failed")

    def begun(self, job: Job) -> None:
        super().begun(job)
        self.progress.sitting.clear()

    def hear(self, news: News) -> None:
        super().hear(news)
        if isinstance(news, Moment):
            self._map.show(news)
            self._health.show(news.health, self._frame_rate)
        elif isinstance(news, Learnt):
            self.progress.sitting.append(news.point)
            self._plot([*self.curve, news.point])

    def ended(self, done: Done) -> None:
        super().ended(done)
        if done.outcome in ("stopped", "emergency"):
            self.say(f"{done.text} Press g to resume.", done.outcome)
        self.progress.sitting.clear()
        self.progress.redraw()

    def _default_folder(self) -> str:
        app = self.cockpit
        return str(app.place.folder / f"{file_name(app.task_name)}-{self._where.chosen}")

    def _name_folder(self) -> None:
        self._out.value = self._default_folder()
        self.set_class(self._where.chosen != "twin", "one-robot")

    def _job(self) -> Train:
        app, minutes = self.cockpit, self._minutes.value.strip()
        if not self._out.value.strip():
            raise InputError("Name a folder for the policy and its checkpoint.")
        try:
            robot_minutes = float(minutes) if minutes else None
        except ValueError:
            raise InputError(f"Robot-minutes must be a number, not '{minutes}'.") from None
        logs = self._logs.value.strip()
        place = in_twin(app.place, app.task_name) if self._where.chosen == "twin" else app.place
        settings = {**place.settings, **parse_settings(self._settings.value.split())}
        return Train(
            replace(place, settings=settings),
            app.task_name,
            Path(self._out.value.strip()).expanduser(),
            None if self._algo.chosen == DEFAULT else self._algo.chosen,
            robot_minutes,
            self._start_from.value.strip() or None,
            (Path(logs).expanduser(),) if logs else (),
        )

    @work(exclusive=True)
    async def _show_earlier_work(self, out: Path) -> None:
        curve = await asyncio.to_thread(_saved_curve, out)
        self._plot([*curve, *self.progress.sitting])
        # This comes late, and must not hide news of a stop or a failure.
        if not self.at_work and not self.tone:
            self.say(
                f"{out} holds a run. Press g to resume it."
                if curve
                else "Tab moves between the fields. Press g to train."
            )

    def _plot(self, curve: Sequence[CurvePoint]) -> None:
        # A resumed run goes back to its checkpoint.
        latest = curve[-1].robot_seconds if curve else 0
        self.curve = [*(p for p in curve if p.robot_seconds < latest), *curve[-1:]]
        for name, chart in self._charts.items():
            values = ((p.robot_seconds / 60, getattr(p, name)) for p in self.curve)
            points = [(minutes, value) for minutes, value in values if value is not None]
            chart.set_class(not points, "empty")
            chart.show(points)
        self.progress.latest = curve[-1] if curve else None
        self.progress.redraw()


class Progress(Drawing):
    def __init__(self) -> None:
        super().__init__()
        self.latest: CurvePoint | None = None
        # The points since training last started.
        self.sitting: list[CurvePoint] = []

    def draw(self, width: int, height: int) -> list[Row]:
        if self.latest is None:
            return []
        done = min(max(self.latest.done, 0), 1)
        text = f" {done:4.0%}  {_clock(self.latest.seconds)} spent"
        if (recent := self.sitting[-PACE_POINTS:]) and recent[-1].done > recent[0].done:
            pace = (recent[-1].seconds - recent[0].seconds) / (recent[-1].done - recent[0].done)
            text += f", {_clock(pace * (1 - done))} left"
        return [[words(" "), *bar(width - 34, 0, done, GREEN), words(text, FAINT)]]


def _saved_curve(out: Path) -> Sequence[CurvePoint]:
    with suppress(TwinloopError, OSError):
        return RunFolder(out).read()[0].curve
    return ()


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes}:{seconds:02}"
