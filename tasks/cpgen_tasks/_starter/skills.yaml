# The skills of source.hdf5. `cpgen annotate` writes this file anew for a new demo.
skills:
  - name: grasp the block
    steps: [32, 66]
    reference: block
    actor: gripper
    symmetries: [{axis: z, order: 4}]

  - name: put the block in the bowl
    steps: [124, 164]
    reference: bowl
    actor: block
    symmetries: [{axis: z, order: 8}]
    slack: {z: [0, 0.03]}
