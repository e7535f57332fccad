"""The benchmark tasks: a folder for each, with its definition, its source demo and that demo's skills."""
