# The skills of source.hdf5, a scripted demo. docs/skills.md explains the keys.
skills:
  - name: open the drawer
    steps: [37, 117]
    reference: cabinet.drawer
    actor: gripper
    slack: {x: [-0.02, 0.02]}

  - name: grasp the mug by its rim
    steps: [163, 195]
    reference: mug
    actor: gripper
    symmetries: [{axis: z, through: [0, -0.018, 0], order: 8}]

  - name: stand the mug in the drawer
    steps: [280, 330]
    reference: cabinet.drawer
    actor: mug
    # Round the edge of its base.
    keypoints: [[0.029, -0.018, -0.031], [-0.029, -0.018, -0.031], [0, 0.011, -0.031], [0, -0.047, -0.031]]
    symmetries: [{of: actor, axis: z, through: [0, -0.018, 0], order: 8}]
    slack: {x: [-0.035, 0.015], y: [-0.03, 0.02], z: [0, 0.03]}

  - name: shut the drawer
    steps: [388, 468]
    reference: cabinet.drawer
    actor: gripper
    slack: {x: [-0.02, 0.02]}
