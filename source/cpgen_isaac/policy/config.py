"""The presets: a policy's design, and how it is trained."""

from typing import Literal, Self

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from cpgen_isaac.schema import Schema

NOISE_LEVELS = 100


class NetworkConfig(Schema):
    """All that decides the network's shape and how it is sampled."""

    # `points` reads each object's points and `mlp` whole images, both as seen from the tool. `unet` is the paper's.
    network: Literal["points", "mlp", "unet"]
    widths: tuple[PositiveInt, ...]  # Of the U-Net's levels, or of the blocks in each half of `mlp`, which are equal.
    actions: Literal["absolute", "relative"]
    prediction: Literal["epsilon", "sample"]
    sampling_steps: PositiveInt  # DDPM at all the noise levels, and DDIM at fewer.
    crop_margin: NonNegativeInt  # Pixels cut from each side of an image, on average.
    channels: tuple[PositiveInt, ...] = (48, 64, 128)  # Of the image encoders of `mlp`.
    history: PositiveInt = 2
    horizon: PositiveInt = 16
    executed: PositiveInt = 8


class TrainingConfig(Schema):
    preset: str
    design: NetworkConfig
    batch_size: PositiveInt  # On each device.
    learning_rate: PositiveFloat
    weight_decay: float = 1e-6
    warm_up: PositiveInt = 500
    noise_draws: PositiveInt = 1  # For each observation, which is encoded once.
    epochs: PositiveInt = 200  # Unless a number of steps or minutes is given.
    augment: bool = True
    displace: bool = False  # Whether samples of points show the arm moved off the demos.
    seed: NonNegativeInt = 0

    def changed(self, **values: object) -> Self:
        """With these of its own fields, or of its network's, replaced. A value of None changes nothing."""
        given = {name: value for name, value in values.items() if value is not None}
        of_network = {name: given.pop(name) for name in NetworkConfig.model_fields if name in given}
        return self.model_copy(update=given | {"design": self.design.model_copy(update=of_network)})


def default_preset(device: str, obs: str, one_set_of_objects: bool = True) -> str:
    """`points` has an input for each object, so it cannot mix tasks whose objects differ."""
    if obs == "depth_seg" and one_set_of_objects:
        return "points"
    return "small" if device == "cpu" else "medium"


def preset(name: str, obs: str) -> TrainingConfig:
    if name == "points":
        return _on_points()
    return _of_the_paper(name) if name.startswith("paper") else _of_our_own(name, obs)


def _on_points() -> TrainingConfig:
    design = NetworkConfig(
        network="points",
        widths=(320, 320),
        actions="relative",
        prediction="sample",
        sampling_steps=5,
        crop_margin=0,
        executed=4,
    )
    return TrainingConfig(
        preset="points",
        design=design,
        batch_size=256,
        learning_rate=2e-3,
        weight_decay=0.05,
        warm_up=200,
        noise_draws=1,
        epochs=20,
        displace=True,
    )


def _of_our_own(name: str, obs: str) -> TrainingConfig:
    """Trained for long with cameras, a policy that is shown two steps learns to carry on moving rather than to look."""
    medium, sighted = name == "medium", obs != "state"
    design = NetworkConfig(
        network="mlp",
        widths=(512, 512) if medium else (384, 384),
        channels=(64, 128, 128, 256, 256) if medium else (48, 64, 128),
        actions="relative" if sighted else "absolute",
        history=1 if medium and sighted else 2,
        prediction="sample",
        sampling_steps=5,
        crop_margin=2,
    )
    return TrainingConfig(
        preset=name,
        design=design,
        batch_size=512 if medium else 64 if sighted else 256,
        learning_rate=1e-3 if medium else 1.5e-3,
        weight_decay=0.05,
        warm_up=200,
        noise_draws=4 if sighted else 2,
        epochs=45 if medium else 20,
    )


def _of_the_paper(name: str) -> TrainingConfig:
    real = name == "paper_real"
    design = NetworkConfig(
        network="unet",
        widths=(256, 512, 1024) if real else (512, 1024, 2048),
        actions="absolute",
        history=1 if real else 2,
        prediction="epsilon",
        sampling_steps=15 if real else NOISE_LEVELS,
        crop_margin=3 if real else 4,
    )
    return TrainingConfig(preset=name, design=design, batch_size=64, learning_rate=1e-4, epochs=250 if real else 200)
