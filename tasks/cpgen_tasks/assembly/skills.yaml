# The skills of source.hdf5, a scripted demo. docs/skills.md explains the keys.
skills:
  - name: grasp piece_1 by its fin
    steps: [35, 67]
    reference: piece_1
    actor: gripper
    slack: {y: [-0.03, 0.03]}

  - name: set piece_1 into the base
    steps: [123, 163]
    reference: base
    actor: piece_1
    keypoints: [[0.051, 0.051, -0.051], [0.051, -0.051, -0.051], [-0.051, 0.051, -0.051], [-0.051, -0.051, -0.051]]
    symmetries: [{axis: z, order: 4}]

  - name: grasp piece_2 by its knob
    steps: [213, 245]
    reference: piece_2
    actor: gripper
    symmetries: [{axis: z, order: 4}]

  - name: set piece_2 over the fin
    steps: [299, 344]
    reference: piece_1
    actor: piece_2
    keypoints: [[0.06, 0.06, -0.08], [0.06, -0.06, -0.08], [-0.06, 0.06, -0.08], [-0.06, -0.06, -0.08]]
    symmetries: [{axis: z, order: 2}]
