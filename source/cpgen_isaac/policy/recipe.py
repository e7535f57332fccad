"""The presets: a policy's design, and how it is trained."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from cpgen_isaac.schema import Schema

NOISE_LEVELS = 100


class Design(Schema):
    """All that decides the network's shape and how it is sampled."""

    network: Literal["mlp", "unet"]  # `mlp` sees everything from the tool. `unet` is the paper's, with its ResNets.
    widths: tuple[PositiveInt, ...]  # Of the U-Net's levels, or of the blocks in each half of `mlp`, which are equal.
    actions: Literal["absolute", "relative"]
    prediction: Literal["epsilon", "sample"]
    sampling_steps: PositiveInt  # DDPM at all the noise levels, and DDIM at fewer.
    crop_margin: NonNegativeInt  # Pixels cut from each side of an image, on average.
    channels: tuple[PositiveInt, ...] = (48, 64, 128)  # Of the image encoders of `mlp`.
    history: PositiveInt = 2
    horizon: PositiveInt = 16
    executed: PositiveInt = 8


class Recipe(Schema):
    preset: str
    design: Design
    batch_size: PositiveInt  # On each device.
    learning_rate: PositiveFloat
    weight_decay: float = 1e-6
    warm_up: PositiveInt = 500
    noise_draws: PositiveInt = 1  # For each observation, which is encoded once.
    epochs: PositiveInt = 200  # Unless a number of steps or minutes is given.
    augment: bool = True
    seed: NonNegativeInt = 0


def preset(name: str, obs: str, on_gpu: bool) -> Recipe:
    if name == "small":
        design = Design(
            network="mlp", widths=(384, 384), actions="relative", prediction="sample", sampling_steps=5, crop_margin=2
        )
        batch_size, noise_draws = (256, 2) if obs == "state" else (64, 4)
        return Recipe(
            preset=name,
            design=design,
            batch_size=512 if on_gpu else batch_size,
            learning_rate=1.5e-3,
            weight_decay=0.05,
            warm_up=200,
            noise_draws=noise_draws,
            epochs=60,
        )
    design = Design(
        network="unet",
        widths=(512, 1024, 2048),
        actions="absolute",
        prediction="epsilon",
        sampling_steps=NOISE_LEVELS,
        crop_margin=4,
    )
    if name == "paper_real":
        changes = {"widths": (256, 512, 1024), "history": 1, "sampling_steps": 15, "crop_margin": 3}
        design = design.model_copy(update=changes)
    return Recipe(preset=name, design=design, batch_size=64, learning_rate=1e-4, epochs=200 if name == "paper" else 250)
