"""Isaac Lab's SpaceMouse device. It has been run on made-up USB reports only, never on the hardware."""

from collections.abc import Callable

import numpy as np

from cpgen_isaac.errors import UserError

_DEAD_ZONE = 0.05  # Of full deflection. A cap at rest does not always report zero.


class SpaceMouse:
    """The buttons' functions are called on the device's own thread."""

    def __init__(self, on_left: Callable[[], None], on_right: Callable[[], None]) -> None:
        from isaaclab.devices.spacemouse import Se3SpaceMouse, Se3SpaceMouseCfg  # It loads the USB library.

        cfg = Se3SpaceMouseCfg(pos_sensitivity=1.0, rot_sensitivity=1.0, gripper_term=False, sim_device="cpu")
        try:
            self._device = Se3SpaceMouse(cfg)
        except OSError as error:
            raise UserError(str(error)) from error
        self._device.add_callback("L", on_left)
        self._device.add_callback("R", on_right)

    def deflection(self) -> np.ndarray:
        """How far (6,) the cap is pushed along the base's axes and turned about them, from about -1 to 1."""
        twist = self._device.advance().numpy().astype(float)
        return np.sign(twist) * (np.abs(twist) - _DEAD_ZONE).clip(min=0) / (1 - _DEAD_ZONE)
