# The skills of source.hdf5, a scripted demo. docs/skills.md explains the keys.
skills:
  - name: grasp the nut by its handle
    steps: [30, 62]
    reference: square_nut
    actor: gripper
    slack: {x: [-0.005, 0.007]}

  - name: lower the nut onto the peg
    steps: [119, 171]
    reference: square_peg
    actor: square_nut
    # The corners of the hole, on the nut's underside.
    keypoints: [[0.023, 0.023, -0.01], [0.023, -0.023, -0.01], [-0.023, 0.023, -0.01], [-0.023, -0.023, -0.01]]
    symmetries: [{axis: z, order: 4}]
    slack: {z: [0, 0.04]}
