# The skills of source.hdf5, a scripted demo. docs/skills.md explains the keys.
skills:
  - name: grasp the needle
    steps: [45, 79]
    reference: needle
    actor: gripper

  - name: thread the ring
    steps: [139, 166]
    reference: tripod
    actor: needle
    # Along the shaft, and to either side of its centre, which must end in the ring.
    keypoints: [[0, -0.08, 0], [0, 0.04, 0], [0.005, -0.02, 0], [-0.005, -0.02, 0]]
    symmetries: [{axis: z, order: 2}]
