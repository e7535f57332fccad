"""The HDF5 dataset: writing shards, merging, reading and summarising."""
