"""A live camera as a series of stills."""

from collections.abc import Iterator

from twinloop.core.clock import Clock
from twinloop.core.errors import DeviceError
from twinloop.vision.footage import Still
from twinloop.vision.frames import FrameSource

PATIENCE = 10.0


def watch(camera: FrameSource, clock: Clock, seconds: float, interval: float) -> Iterator[Still]:
    """New frames at least `interval` apart, for `seconds` from the first."""
    seen, began, since = None, None, clock.now()
    while began is None or clock.now() - began < seconds:
        frame, now = camera.latest(), clock.now()
        if frame is not None and frame is not seen:
            seen, began, since = frame, now if began is None else began, now
            yield Still(f"{now - began:.1f} s", frame.image, (now - began) / seconds)
        elif now - since > PATIENCE:
            raise DeviceError(f"The camera has sent nothing for {PATIENCE:g} s. Check its cable.")
        clock.sleep_until(now + interval)
