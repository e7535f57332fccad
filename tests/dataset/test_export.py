import errno
import gc
import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from cpgen_isaac.dataset.export import export
from cpgen_isaac.dataset.export.lerobot_features import loaded_feature
from cpgen_isaac.dataset.reader import open_dataset
from cpgen_isaac.dataset.writer import write_arrays
from cpgen_isaac.errors import UserError

STATE = ("eef_pos", "eef_quat", "gripper_width", "joint_pos")
STATE_ONLY = Path(__file__).parents[2] / "tasks/cpgen_tasks/lift/source.hdf5"


@pytest.fixture
def load(monkeypatch, tmp_path):
    """LeRobot's loader, with its cache in a temporary folder and the network forbidden."""
    from lerobot.datasets import LeRobotDataset

    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("the network was used"))
    return lambda folder, **options: LeRobotDataset("local/test", root=folder, **options)


def write(path, folder, overwrite=False, report=lambda done: None, format="lerobot", **options):
    with open_dataset(path) as dataset:
        export(dataset, folder, overwrite, report, format, **options)
    return folder


def stored(path, name):
    with h5py.File(path) as file:
        return np.concatenate([file[f"data/demo_{index}/{name}"] for index in range(len(file["data"]))])


def loaded(dataset):
    frames = [dataset[index] for index in range(len(dataset))]
    return {key: np.stack([np.asarray(frame[key]) for frame in frames]) for key in frames[0]}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def run_without(modules, *arguments):
    """The command line, as it runs where `modules` are not installed."""
    code = f"import sys; sys.modules.update(dict.fromkeys({modules})); import cpgen_isaac.cli.main as m; exit(m.main())"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def assert_statistics_describe(dataset, frames):
    for key in dataset.features:
        values, stats = frames[key].astype(float), dataset.meta.stats[key]
        axes = (0, 2, 3) if values.ndim == 4 else 0
        for name in ("min", "max", "mean", "std"):
            expected = np.broadcast_to(getattr(values, name)(axes), dataset.features[key]["shape"][-1:])
            assert stats[name].ravel() == pytest.approx(expected, rel=1e-5, abs=1e-6), (key, name)


@pytest.mark.slow
def test_lerobot_loads_every_value_unchanged_from_an_export_made_without_isaac_lab(stack_dataset, tmp_path, load):
    folder = tmp_path / "new folder/stack"
    result = run_without(["isaaclab", "ovphysx", "warp", "pxr"], "export", stack_dataset, "--output_file", folder)
    assert result.returncode == 0, result.stderr
    assert str(folder) in result.stdout and "exported 1 of" in result.stderr

    dataset = load(folder)
    frames = loaded(dataset)
    for key, name in {"action": "actions", "object": "obs/object", "skill": "skill", "phase": "phase"}.items():
        assert np.array_equal(frames[key], stored(stack_dataset, name)), key
    state = np.hstack([stored(stack_dataset, f"obs/{name}") for name in STATE])
    assert np.array_equal(frames["observation.state"], state)
    assert np.array_equal(frames["joint_position"][:, 7:].sum(1), state[:, 7])  # Both are taken before the action.
    for name, channels in {"front_depth": 1, "front_mask": 3, "wrist_mask": 3}.items():
        images = stored(stack_dataset, f"obs/{name}").transpose(0, 3, 1, 2)
        assert images.max() > images.min()
        assert np.array_equal(frames[f"observation.images.{name}"], images.repeat(channels, axis=1)), name
        key = f"observation.images.{name}"
        assert np.array_equal(frames[key], loaded_feature(key, {name: stored(stack_dataset, f"obs/{name}")}))

    with open_dataset(stack_dataset) as source:
        lengths = [len(source.demo(index).arrays["actions"]) for index in range(len(source))]
        attempts = [source.demo(index).number for index in range(len(source))]
        retries = [source.demo(index).retries for index in range(len(source))]
    assert np.bincount(frames["episode_index"]).tolist() == lengths
    assert frames["timestamp"] == pytest.approx(np.concatenate([np.arange(length) / 20 for length in lengths]))
    assert frames["task"][0].startswith("Put the red block on the green block, ")
    assert len(dataset.meta.camera_keys) == 3  # LeRobot's policies would take in any other image too.
    record = json.loads((folder / "meta/cpgen.json").read_text())
    assert (record["attempts"], record["retries"]) == (attempts, retries)
    assert_statistics_describe(dataset, frames)

    depth = "observation.images.front_depth"
    assert load(folder, depth_output_unit="m")[0][depth].numpy() == pytest.approx(frames[depth][0] / 1000)


def test_colour_without_video_is_lossless_even_for_noise(tmp_path, load):
    path = Path(shutil.copy(STATE_ONLY, tmp_path))
    noise = np.random.default_rng(0).integers(256, size=(len(stored(path, "actions")), 12, 16, 3), dtype=np.uint8)
    with h5py.File(path, "r+") as file:
        write_arrays(file["data/demo_0"], {"obs/front_rgb": noise})
    dataset = load(write(path, tmp_path / "out", video=False))
    frames = loaded(dataset)
    assert np.array_equal(frames["observation.images.front_rgb"], noise.transpose(0, 3, 1, 2) / np.float32(255))
    key = "observation.images.front_rgb"
    assert np.array_equal(frames[key], loaded_feature(key, {"front_rgb": noise}))
    assert_statistics_describe(dataset, frames)


def with_images(source, folder, **sizes):
    """A copy in which each image is of one grey, which says its demo and its step."""
    path = Path(shutil.copy(source, folder))
    with h5py.File(path, "r+") as file:
        for index in range(len(file["data"])):
            demo = file[f"data/demo_{index}"]
            greys = ((np.arange(len(demo["actions"])) * 37 + index * 90) % 256).astype(np.uint8)[:, None, None, None]
            for name in [name for name, array in demo["obs"].items() if array.ndim == 4]:
                del demo["obs"][name]
            write_arrays(demo, {f"obs/{name}": np.tile(greys, (1, *size)) for name, size in sizes.items()})
    return path


def test_each_frame_of_video_is_its_own_steps_in_every_file_and_camera(stack_dataset, tmp_path, load, monkeypatch):
    monkeypatch.setattr("cpgen_isaac.dataset.export.lerobot_video._LONGEST", 15)  # Two demos to a file.
    path = with_images(stack_dataset, tmp_path, front_rgb=(16, 24, 3), side_rgb=(15, 21, 3))
    dataset = load(write(path, tmp_path / "a: 100%"))
    assert dataset.meta.video_keys == ["observation.images.front_rgb", "observation.images.side_rgb"]
    assert 2 < len(list(dataset.root.glob("videos/*/*/*.mp4"))) < 2 * dataset.num_episodes
    ends = np.array(dataset.meta.episodes["dataset_to_index"])
    for name in ("front_rgb", "side_rgb"):
        key, images = f"observation.images.{name}", stored(path, f"obs/{name}")
        assert dataset.features[key]["info"]["video.fps"] == 20
        for index in [0, 1, 50, *ends[:-1].tolist(), *(ends - 1).tolist()]:
            assert dataset[index][key].numpy() == pytest.approx(loaded_feature(key, {name: images[index]}), abs=0.015)


def test_the_images_to_export_can_be_chosen(tmp_path, load):
    path = with_images(STATE_ONLY, tmp_path, front_mask=(8, 8, 1), front_fine_labels=(16, 16, 1))
    dataset = load(write(path, tmp_path / "out", images=["front_fine_labels"]))
    (key,) = dataset.meta.camera_keys
    assert (255 * dataset[1][key]).round().unique().tolist() == [37] and dataset[1][key].shape == (3, 16, 16)
    with pytest.raises(UserError, match="front_mask"):
        write(path, tmp_path / "other", images=["frnt_mask"])


def test_a_file_of_0_2_0_gets_its_joints_from_its_states_and_its_task_from_its_skills(tmp_path, load):
    path = Path(__file__).with_name("format_1.hdf5")
    frame = load(write(path, tmp_path / "out"))[5]
    assert np.array_equal(
        frame["observation.state"][8:], stored(path, "states/articulation/robot/joint_position")[4, :7]
    )
    with open_dataset(path) as dataset:
        assert frame["task"] == ", ".join(dataset.run.settings["skills"][0])


def test_without_cameras_a_policy_is_shown_the_objects(tmp_path, load):
    frames = loaded(load(write(STATE_ONLY, tmp_path / "out")))
    assert np.array_equal(frames["observation.environment_state"], stored(STATE_ONLY, "obs/object"))


def test_action_chunks_keep_to_their_episode_when_the_rows_fill_several_files(
    stack_dataset, tmp_path, load, monkeypatch
):
    monkeypatch.setattr("lerobot.datasets.feature_utils.DEFAULT_DATA_FILE_SIZE_IN_MB", 0.1)
    folder = write(stack_dataset, tmp_path / "out")
    assert len(list(folder.glob("data/*/*.parquet"))) > 1
    episode = load(folder, episodes=[1], delta_timestamps={"action": [0, 0.05]})
    with h5py.File(stack_dataset) as file:
        actions = file["data/demo_1/actions"][()]
    assert len(episode) == len(actions)
    assert np.array_equal(episode[20]["action"], actions[20:22])
    assert episode[len(actions) - 1]["action_is_pad"].tolist() == [False, True]


def test_an_earlier_export_is_replaced_only_when_asked(stack_dataset, tmp_path, load):
    folder = write(stack_dataset, tmp_path / "out")
    with pytest.raises(UserError, match="pass --overwrite"):
        write(STATE_ONLY, folder)
    write(STATE_ONLY, folder, overwrite=True)
    assert list(tmp_path.iterdir()) == [folder]
    assert load(folder).num_episodes == 1


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (".", "is not an earlier export"),
        ("export", "holds notes.txt, which export did not write"),
        ("export/notes.txt", "is a file"),
        ("export/notes.txt/below", "cannot write"),
    ],
)
def test_overwrite_deletes_nothing_of_the_users(tmp_path, cpgen, output, message):
    (write(STATE_ONLY, tmp_path / "export") / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    result = cpgen("export", STATE_ONLY, "--output_file", tmp_path / output, "--overwrite")
    assert result.returncode == 1 and message in result.stderr and "Traceback" not in result.stderr
    assert contents(tmp_path) == before


def test_an_interrupted_export_leaves_the_earlier_one_and_nothing_else(stack_dataset, tmp_path):
    def interrupt(done):
        raise KeyboardInterrupt

    folder = write(STATE_ONLY, tmp_path / "out")
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        write(stack_dataset, folder, overwrite=True, report=interrupt)
    assert contents(tmp_path) == before


def test_what_a_killed_export_left_is_cleared(tmp_path):
    (tmp_path / ".out.partial/new/meta").mkdir(parents=True)
    folder = write(STATE_ONLY, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [folder]


def test_a_second_export_to_the_same_folder_is_refused(tmp_path, load):
    def start_another(done):
        with pytest.raises(UserError, match="another export is writing"):
            write(STATE_ONLY, tmp_path / "out")

    assert load(write(STATE_ONLY, tmp_path / "out", report=start_another)).num_episodes == 1


@pytest.fixture
def no_locks(monkeypatch):
    """An NFS mount with no lock daemon."""

    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)


@pytest.mark.parametrize("format", ["lerobot", "robomimic"])
def test_export_needs_no_locks(tmp_path, no_locks, format):
    output = write(STATE_ONLY, tmp_path / "out", format=format)
    assert list(tmp_path.iterdir()) == [output]


def test_without_locks_two_exports_to_one_folder_do_not_mix(stack_dataset, tmp_path, no_locks):
    def start_another(done):
        if done == 3:
            write(STATE_ONLY, tmp_path / "out")

    with pytest.raises(UserError, match="another export is writing"):
        write(stack_dataset, tmp_path / "out", overwrite=True, report=start_another)
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]
    assert json.loads((tmp_path / "out/meta/info.json").read_text())["total_episodes"] == 1


@pytest.mark.parametrize("format", ["lerobot", "robomimic"])
@pytest.mark.parametrize("room", [0, 3000, 15_000])
def test_a_full_disk_leaves_the_earlier_export_and_nothing_else(tmp_path, format, room):
    """No file may grow past `room` bytes."""
    output = write(STATE_ONLY, tmp_path / "out", format=format)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            write(STATE_ONLY, output, overwrite=True, format=format)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    gc.collect()
    assert contents(tmp_path) == before


def test_an_export_that_was_killed_while_it_replaced_another_gives_that_one_back(tmp_path):
    folder = write(STATE_ONLY, tmp_path / "out")
    before = contents(tmp_path)
    (tmp_path / ".out.partial/killed").mkdir(parents=True)
    folder.rename(tmp_path / ".out.partial/killed/old")
    with pytest.raises(UserError, match="pass --overwrite"):
        write(STATE_ONLY, folder)
    assert contents(tmp_path) == before


def test_robomimic_makes_graded_depth_and_whole_masks_of_its_export(stack_dataset, tmp_path):
    from robomimic.utils.obs_utils import process_obs

    path = write(stack_dataset, tmp_path / "out.hdf5", format="robomimic")
    for name, scale in {"front_depth": 3000, "front_mask": 1, "wrist_mask": 1}.items():
        seen = process_obs(stored(path, f"obs/{name}"), obs_modality="depth")
        assert np.array_equal((seen[:, 0] * scale).round(), stored(stack_dataset, f"obs/{name}")[..., 0]), name
    for name in ("actions", "obs/eef_quat", "obs/object"):
        assert np.array_equal(stored(path, name), stored(stack_dataset, name)), name


def test_a_robomimic_export_replaces_only_another_and_only_when_asked(tmp_path):
    dataset = Path(shutil.copy(STATE_ONLY, tmp_path))
    with pytest.raises(UserError, match="is not an earlier export"):
        write(dataset, dataset, overwrite=True, format="robomimic")
    assert dataset.read_bytes() == STATE_ONLY.read_bytes()
    path = write(dataset, tmp_path / "out.hdf5", format="robomimic")
    with pytest.raises(UserError, match="pass --overwrite"):
        write(dataset, path, format="robomimic")
    write(dataset, path, overwrite=True, format="robomimic")


def test_a_missing_lerobot_is_named(tmp_path):
    result = run_without(["lerobot"], "export", STATE_ONLY, "--output_file", tmp_path / "out")
    assert result.returncode == 1 and "export needs LeRobot" in result.stderr and "Traceback" not in result.stderr
    assert not any(tmp_path.iterdir())
