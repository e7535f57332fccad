# The skills of source.hdf5, a scripted demo. docs/skills.md explains the keys.
skills:
  - name: open the drawer
    steps: [36, 116]
    reference: cabinet.drawer
    actor: gripper
    slack: {x: [-0.02, 0.02]}

  - name: grasp the hammer
    steps: [174, 206]
    reference: hammer
    actor: gripper
    symmetries: [{axis: z, order: 2}]  # It lies on either side.

  - name: put the hammer in the drawer
    steps: [284, 332]
    reference: cabinet.drawer
    actor: hammer
    # Round the middle of its outline.
    keypoints: [[0.02, 0, -0.01], [-0.02, 0, -0.01], [0.02, 0, 0.035], [-0.02, 0, 0.035]]
    symmetries: [{of: actor, axis: z, order: 2}, {of: actor, axis: y, through: [0, 0, 0.0125], order: 4}]
    slack: {x: [-0.015, 0.015], y: [-0.02, 0.01], z: [0, 0.04]}

  - name: shut the drawer
    steps: [390, 470]
    reference: cabinet.drawer
    actor: gripper
    slack: {x: [-0.02, 0.02]}
