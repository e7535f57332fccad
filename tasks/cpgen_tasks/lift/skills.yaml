# The skills of source.hdf5, a scripted demo. docs/skills.md explains the keys.
skills:
  - name: lift the cube
    steps: [25, 62]
    reference: cube
    actor: gripper
    symmetries: [{axis: z, order: 4}]
