# For a machine without an NVIDIA GPU: docker compose -f docker/compose.yaml -f docker/compose.cpu.yaml run ...
services:
  generate: {deploy: !reset null}
  train: {deploy: !reset null}
  evaluate: {deploy: !reset null}
