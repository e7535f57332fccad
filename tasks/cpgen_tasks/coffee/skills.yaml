# The skills of source.hdf5, a scripted demo. docs/skills.md explains the keys.
skills:
  - name: grasp the pod
    steps: [45, 76]
    reference: coffee_pod
    actor: gripper
    symmetries: [{axis: z, order: 8}]

  - name: put the pod in the holder
    steps: [153, 193]
    reference: coffee_machine
    actor: coffee_pod
    # Round the pod's lip.
    keypoints: [[0.024, 0, 0.0231], [-0.024, 0, 0.0231], [0, 0.024, 0.0231], [0, -0.024, 0.0231]]
    symmetries: [{of: actor, axis: z, order: 8}]
    slack: {z: [0, 0.015]}

  - name: shut the lid
    steps: [248, 301]
    reference: coffee_machine.lid
    actor: gripper
