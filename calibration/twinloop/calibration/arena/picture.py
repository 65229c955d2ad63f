"""The picture saved beside an arena file."""

import numpy as np
from matplotlib.figure import Figure

from twinloop.calibration.arena.survey import Survey
from twinloop.vision.floor import CORNER_IDS, corner_positions

ROUND = [0, 1, 2, 3, 0]


def survey_picture(survey: Survey, label: str) -> Figure:
    figure, fit = Figure(figsize=(12.5, 5.2), layout="constrained"), survey.fit
    frame, plan = figure.subplots(1, 2)
    frame.imshow(survey.sightings.image, cmap="gray", vmin=0, vmax=255)
    for index, outline in enumerate(fit.outlines):
        frame.plot(*outline[ROUND].T, color="lime" if index < 4 else "tab:orange", linewidth=1)
    frame.set(title=f"Fitted markers over the last frame: error {fit.rms:.2f} px RMS")
    frame.set_axis_off()

    rectangle = corner_positions(survey.file.arena)
    plan.plot(*rectangle[ROUND].T, "--", color="grey", label="nearest rectangle")
    plan.plot(*fit.layout[ROUND].T, "s-", color="tab:green", label="corner markers")
    plan.plot(*fit.stops.T, "o", color="tab:orange", label="robot")
    plan.plot(*fit.camera_position[:2], "^", label=f"camera, {fit.camera_position[2]:.2f} m up")
    for marker_id, place in zip(CORNER_IDS, fit.layout, strict=True):
        away = np.sign(place[1] - fit.layout[:, 1].mean())
        words = f"{marker_id}: ({place[0]:.3f}, {place[1]:.3f})"
        plan.annotate(
            words, place, (0, 13 * away), textcoords="offset points", ha="center", va="center"
        )
    title = f"From above: layout \N{PLUS-MINUS SIGN} {1000 * fit.layout_sd:.1f} mm"
    plan.set(title=title, xlabel="x (m)", ylabel="y (m)", aspect="equal")
    plan.margins(0.17)
    figure.legend(loc="outside right center")
    figure.suptitle(f"Arena ({label}): the robot's marker is {1000 * fit.marker_height:.1f} mm up")
    return figure
