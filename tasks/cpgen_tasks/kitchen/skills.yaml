# The skills of source.hdf5, a scripted demo. docs/skills.md explains the keys.
skills:
  - name: switch the stove on
    steps: [19, 89]
    reference: switch.lever
    actor: gripper

  - name: grasp the pot
    steps: [169, 202]
    reference: pot
    actor: gripper
    symmetries: [{axis: z, order: 2}]

  - name: put the pot on the stove
    steps: [245, 280]
    reference: stove
    actor: pot
    keypoints: &pot_floor [[0.05, 0.06, -0.0025], [0.05, -0.06, -0.0025], [-0.05, 0.06, -0.0025], [-0.05, -0.06, -0.0025]]
    symmetries: [{axis: z, order: 4}]
    slack: {x: [-0.03, 0.03], y: [-0.03, 0.03], z: [0, 0.003]}

  - name: grasp the bread
    steps: [360, 392]
    reference: bread
    actor: gripper
    symmetries: [{axis: z, order: 4}]

  - name: put the bread in the pot
    steps: [470, 513]
    reference: pot
    actor: bread
    keypoints: [[0.015, 0.025, -0.02], [0.015, -0.025, -0.02], [-0.015, 0.025, -0.02], [-0.015, -0.025, -0.02]]
    symmetries: [{axis: z, order: 2}]
    slack: {z: [0, 0.05]}

  - name: grasp the pot again
    steps: [563, 596]
    reference: pot
    actor: gripper
    symmetries: [{axis: z, order: 2}]

  - name: serve the pot
    steps: [643, 678]
    reference: serving_area
    actor: pot
    keypoints: *pot_floor
    symmetries: [{of: actor, axis: z, order: 8}]
    slack: {x: [-0.018, 0.03], y: [-0.07, 0.07], z: [0, 0.003]}

  - name: switch the stove off
    steps: [758, 825]
    reference: switch.lever
    actor: gripper
