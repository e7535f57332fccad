"""A RealSense made of rendered images. They pass through librealsense and the same code as a real camera's."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pyrealsense2 as rs

from cpgen_isaac.geometry import pose
from cpgen_real.camera.device import Stream
from cpgen_real.camera.frame import Lens

_TIME = rs.frame_metadata_value.sensor_timestamp  # µs


class SoftwareCamera(Stream):
    """`push` images in, and `read` them out. As a context manager, it finishes the .db3 file `record_to`.

    The depth imager is the colour one, unless `depth_lens` or `T_colour_depth` set it apart as on a real device.
    """

    def __init__(
        self,
        lens: Lens,
        depth: bool = True,
        *,
        name: str = "the software camera",
        serial: str = "software",
        fps: int = 30,
        depth_units: float = 0.001,
        depth_lens: Lens | None = None,
        T_colour_depth: np.ndarray = pose.IDENTITY,
        record_to: Path | None = None,
    ) -> None:
        self._units, self._fps, self._count = depth_units, fps, 0
        self._device = rs.software_device()
        self._device.register_info(rs.camera_info.serial_number, serial)
        self._imagers = [_Imager(self._device, rs.stream.color, lens, fps)]
        if depth:
            imager = _Imager(self._device, rs.stream.depth, depth_lens or lens, fps)
            imager.sensor.add_read_only_option(rs.option.depth_units, depth_units)
            imager.profile.register_extrinsics_to(self._imagers[0].profile, _extrinsics(T_colour_depth))
            self._imagers.append(imager)
        self._device.create_matcher(rs.matchers.default)
        self._syncer = rs.syncer()
        self._start()
        for imager in self._imagers:  # The syncer pairs nothing until it has met each stream.
            imager.send(np.zeros(imager.shape, imager.dtype), 0, 0.0, depth_units)
        self._syncer.poll_for_frames()
        self._stop()
        self._recorder = rs.recorder(str(record_to), self._device) if record_to else None
        self._start()
        super().__init__(name, self._syncer, self._device, lens, _pushed_time, depth)

    def push(self, colour: np.ndarray, depth: np.ndarray | None = None, time: float | None = None) -> None:
        """`colour` (H, W, 3) uint8 RGB and `depth` (H, W) in metres, taken at `time` (s).

        Without times, frames follow at `fps`. Depth that is not finite, or too far for 16 bits, becomes no return.
        """
        images = [colour]
        if depth is not None:
            counts = np.rint(depth / self._units)
            images.append(np.where((counts > 0) & (counts < 2**16), counts, 0).astype(np.uint16))
        time = self._count / self._fps if time is None else time
        self._count += 1
        for imager, image in zip(self._imagers, images, strict=False):
            imager.send(image, self._count, time, self._units)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._recorder = None

    def _start(self) -> None:
        for imager in self._imagers:
            imager.sensor.open(imager.profile)
            imager.sensor.start(self._syncer)

    def _stop(self) -> None:
        for imager in self._imagers:
            imager.sensor.stop()
            imager.sensor.close()


class _Imager:
    def __init__(self, device: Any, kind: Any, lens: Lens, fps: int) -> None:
        colour = kind == rs.stream.color
        self.shape = (lens.height, lens.width, 3) if colour else (lens.height, lens.width)
        self.dtype = np.uint8 if colour else np.uint16
        stream = rs.video_stream()
        stream.type, stream.uid, stream.fps, stream.intrinsics = kind, int(kind), fps, lens.intrinsics
        stream.width, stream.height = lens.width, lens.height
        stream.fmt, stream.bpp = (rs.format.rgb8, 3) if colour else (rs.format.z16, 2)
        self.sensor = device.add_sensor("RGB Camera" if colour else "Stereo Module")
        self.profile = self.sensor.add_video_stream(stream, True)

    def send(self, image: np.ndarray, number: int, time: float, depth_units: float) -> None:
        if (image.shape, image.dtype) != (self.shape, self.dtype):  # librealsense would read past the array.
            raise ValueError(f"expected {np.dtype(self.dtype)} {self.shape}, not {image.dtype} {image.shape}")
        frame = rs.software_video_frame()
        frame.bpp, frame.stride = image[0, 0].nbytes, image[0].nbytes
        frame.pixels = np.ascontiguousarray(image)
        # The syncer drops pairs whose stamps are uneven, so the true time goes as metadata.
        frame.frame_number, frame.timestamp = number, 1000 * number / self.profile.fps()
        frame.domain = rs.timestamp_domain.hardware_clock
        self.sensor.set_metadata(_TIME, round(time * 1e6))
        frame.profile, frame.depth_units = self.profile.as_video_stream_profile(), depth_units
        self.sensor.on_video_frame(frame)


def _pushed_time(image: Any) -> float:
    return image.get_frame_metadata(_TIME) / 1e6


def _extrinsics(T: np.ndarray) -> Any:
    extrinsics = rs.extrinsics()
    extrinsics.rotation = pose.to_matrix(T)[:3, :3].flatten("F").tolist()
    extrinsics.translation = T[:3].tolist()
    return extrinsics
