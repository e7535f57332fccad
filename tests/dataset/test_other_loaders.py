"""robomimic and Isaac Lab read our files as they are."""

from functools import reduce
from operator import getitem

import h5py
import numpy as np
import pytest

from cpgen_isaac.dataset.layout import IMAGES, LOW_DIM
from cpgen_isaac.dataset.reader import read_arrays


@pytest.fixture(scope="module")
def demos(stack_dataset):
    """Read beforehand: HDF5 will not open a file twice at once with different options."""
    with h5py.File(stack_dataset) as file:
        return {name: read_arrays(demo) for name, demo in file["data"].items()}


@pytest.mark.parametrize("cache", [None, "low_dim"])
def test_robomimic_reads_sequences_with_their_images(stack_dataset, demos, cache):
    from robomimic.utils.dataset import SequenceDataset
    from robomimic.utils.obs_utils import initialize_obs_modality_mapping_from_dict

    initialize_obs_modality_mapping_from_dict({"low_dim": LOW_DIM, "depth": IMAGES["depth_seg"]})
    keys = (*LOW_DIM, *IMAGES["depth_seg"])
    sequences = SequenceDataset(
        str(stack_dataset), keys, ["actions"], seq_length=4, hdf5_cache_mode=cache, load_next_obs=False
    )
    assert len(sequences) == sum(len(demo["actions"]) for demo in demos.values())
    sample = sequences[len(demos["demo_0"]["actions"]) + 30]
    assert np.array_equal(sample["actions"], demos["demo_1"]["actions"][30:34])
    for key in keys:
        assert np.array_equal(sample["obs"][key], demos["demo_1"][f"obs/{key}"][30:34]), key
    sequences.close_and_delete_hdf5_handle()


def test_isaac_lab_reads_every_array_and_reorders_no_quaternion(stack_dataset, demos):
    from isaaclab.utils.datasets import HDF5DatasetFileHandler

    handler = HDF5DatasetFileHandler()
    handler.open(str(stack_dataset))
    assert handler.get_env_name() == "CpGen-StackThree-Geometry-Franka"
    assert set(handler.get_episode_names()) == demos.keys()
    for name, arrays in demos.items():
        episode = handler.load_episode(name, "cpu")
        assert episode.success
        assert {"obs/front_depth", "obs/wrist_mask", "states/rigid_object/cubeA/root_pose"} <= arrays.keys()
        for path, array in arrays.items():
            assert np.array_equal(reduce(getitem, path.split("/"), episode.data), array), path
    handler.close()
