# For a StackThree demo of 272 steps in MimicGen's layout.
skills:
  - {steps: [34, 66], reference: cubeA, symmetries: &cube [{axis: z, order: 4}]}
  - {steps: [104, 134], reference: cubeB, actor: cubeA, symmetries: *cube}
  - {steps: [178, 210], reference: cubeC, symmetries: *cube}
  - {steps: [244, 272], reference: cubeA, actor: cubeC, symmetries: *cube}
