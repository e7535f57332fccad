# The skills of source.hdf5, a scripted demo. docs/skills.md explains the keys.
skills:
  - name: grasp the pod
    steps: [46, 77]
    reference: coffee_pod
    actor: gripper
    symmetries: [{axis: z, order: 8}]

  - name: put the pod in the holder
    steps: [154, 193]
    reference: coffee_machine
    actor: coffee_pod
    # Round the pod's lip.
    keypoints: [[0.024, 0, 0.0231], [-0.024, 0, 0.0231], [0, 0.024, 0.0231], [0, -0.024, 0.0231]]
    symmetries: [{of: actor, axis: z, order: 8}]

  - name: shut the lid
    steps: [247, 300]
    reference: coffee_machine.lid
    actor: gripper
