"""Print robosuite's control steps per CPU-second. Runs under a Python that has robosuite 1.4.1: see throughput.py."""

import os
import sys
import time

os.environ["MUJOCO_GL"] = "osmesa"

import numpy as np
import robosuite

cameras = sys.argv[1] == "cameras"
env = robosuite.make(
    "Stack",
    robots="Panda",
    controller_configs=robosuite.load_controller_config(default_controller="OSC_POSE"),
    control_freq=20,
    has_renderer=False,
    has_offscreen_renderer=cameras,
    use_camera_obs=cameras,
    camera_names=["agentview", "robot0_eye_in_hand"],
    camera_heights=84,
    camera_widths=84,
    ignore_done=True,
)
env.reset()
actions = np.random.default_rng(0).uniform(-0.2, 0.2, (100 if cameras else 1000, 7))
env.step(actions[0])  # It compiles its controller.
began = time.process_time()
for action in actions:
    env.step(action)
print(len(actions) / (time.process_time() - began))
