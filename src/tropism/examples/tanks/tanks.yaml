# Two stacked tanks. The upper one overflows, partly into the lower one, and the level sensor stops at 10 V.
# The upper tank drains in proportion to its level, and the lower one by Torricelli's square root.
inputs: [u]
states: {upper: 5, lower: 5}
parameters:
  pump: 0.05
  pump_offset: 0
  upper_outlet: {guess: 0.02, min: 0}
  transfer: {guess: 0.02, min: 0}
  lower_outlet: {guess: 0.05, min: 0}
  spill_share: {guess: 0.5, min: 0}
  lower_rim: 10
  sensor_offset: 0
derivatives:
  upper: pump*u + pump_offset - upper_outlet*max(upper, 0) - 0.2*max(upper - 10, 0)
  lower: >-
    transfer*max(upper, 0) + spill_share*0.2*max(upper - 10, 0)
    - lower_outlet*sqrt(max(lower, 0)) - 0.2*max(lower - lower_rim, 0)
outputs:
  y: min(lower + sensor_offset, 10)
