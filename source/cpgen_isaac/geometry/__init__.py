"""Poses, convex parts, shape transforms and object models."""
