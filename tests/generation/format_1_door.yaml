skills:
  - name: turn cupboard.door
    steps: [42, 187]
    via: [52, 164]
    reference: cupboard.door

  - name: grasp can
    steps: [298, 329]
    reference: can
    symmetries: [{axis: z, order: 8}]

  - name: place can at cupboard
    steps: [391, 407]
    reference: cupboard
    actor: can
    keypoints: [[0.0265, 0.0265, 0.0], [0.0265, -0.0265, 0.0], [-0.0265, 0.0265, 0.0], [-0.0265, -0.0265, 0.0]]
    symmetries: [{axis: z, order: 8}, {axis: z, of: actor, angles: [-60.0, -30.0, 30.0, 60.0]}]
    slack: {x: [-0.014, 0.056], y: [-0.056, 0.056], z: [0.0, 0.004]}
