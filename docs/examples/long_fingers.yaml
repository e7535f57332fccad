# For the twins: fingers 10 cm longer than the Franka Hand's, and the table 3 cm lower.
table:
  position: [0.6, 0, -0.03]
gripper:
  tool_offset: 0.2034
  fingers:
    - {position: [0, 0.0185, 0.011], size: [0.022, 0.015, 0.02]}        # The mount,
    - {position: [0, 0.01, 0.078], size: [0.0175, 0.012, 0.116]}        # the shank,
    - {position: [0, 0.0076, 0.14525], size: [0.0175, 0.0152, 0.0185]}  # and the pad, whose face is at y = 0.
