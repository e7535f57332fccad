# For a teleoperated lift of 482 steps, most of them pauses.
skills:
  - steps: [250, 482]
    reference: cube
    symmetries: [{axis: z, order: 4}]
