"""RealSense cameras, from a device, a recording or rendered images, to the observation that a policy takes."""
