"""Whether the bench supply answers, is a known model, and can do what the rig asks."""

from contextlib import closing

from twinloop.core.errors import TwinloopError
from twinloop.core.rig import SupplySection
from twinloop.hardware.checks.finding import Finding
from twinloop.hardware.supply import Supply


def check_supply(section: SupplySection | None, rated_voltage: float) -> Finding:
    if section is None:
        return Finding("supply", "skipped", "The rig has none, so a stall will not stop a run.")
    try:
        with closing(Supply(section)) as supply:
            supply.check_settings(rated_voltage)
            state = supply.read()
    except TwinloopError as error:
        return Finding("supply", "failed", str(error))
    output = f"on at {state.volts:.2f} V and {state.amps:.2f} A" if state.output_on else "off"
    detail = f"{supply.model.name}, output {output}."
    if state.output_on and state.set_volts > rated_voltage:
        advice = f"The servos are rated for {rated_voltage:g} V. Run now: twinloop release"
        return Finding("supply", "failed", f"{detail} {advice}")
    if state.tripped:
        advice = "Its protection has tripped. Look for a short circuit, and check its OVP and OCP."
        return Finding("supply", "warning", f"{detail} {advice}")
    return Finding("supply", "ok", detail)
