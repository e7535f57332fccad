"""Fitting a task's object to other meshes of its kind."""
