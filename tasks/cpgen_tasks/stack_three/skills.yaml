# The skills of source.hdf5, a scripted demo. docs/skills.md explains the keys.
skills:
  - name: grasp cubeA
    steps: [33, 66]
    reference: cubeA
    actor: gripper
    symmetries: [{axis: z, order: 4}]

  - name: stack cubeA on cubeB
    steps: [108, 142]
    reference: cubeB
    actor: cubeA
    keypoints: &bottom_corners [[0.02, 0.02, -0.02], [0.02, -0.02, -0.02], [-0.02, 0.02, -0.02], [-0.02, -0.02, -0.02]]
    symmetries: [{axis: z, order: 4}]

  - name: grasp cubeC
    steps: [167, 201]
    reference: cubeC
    actor: gripper
    symmetries: [{axis: z, order: 4}]

  - name: stack cubeC on cubeA
    steps: [242, 276]
    reference: cubeA
    actor: cubeC
    keypoints: *bottom_corners
    symmetries: [{axis: z, order: 4}]
