# A mass on a screw drive. Force in N, position in m.
# Viscous friction differs by direction (`skew`), and dry friction sets in within 1 mm/s.
inputs: [u]
states: {position: 0, speed: 0}
parameters:
  mass: {guess: 100, min: 1}
  viscous: {guess: 200, min: 0}
  skew: 0
  dry: {guess: 20, min: 0}
  bias: 0
derivatives:
  position: speed
  speed: (u - viscous*speed - skew*abs(speed) - dry*tanh(speed/0.001) - bias)/mass
outputs:
  y: position
