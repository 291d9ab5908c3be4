# A system of systems. Times share one unit, here minutes.
# A time is {fixed: t}, {exponential: mean} or {uniform: [low, high]}.
name: rescue
warmup: 200                      # default 0
horizon: 3200
subsystems:
  dispatch: {servers: 1}         # default 1
  ambulance:
    servers: 3
    autonomy: 0.5                # the default: chance that its own work goes first
  hospital:
    servers: 2
    autonomy: 0.3
    membership:                  # without it, a subsystem never leaves
      joined: {exponential: 250}
      recovering: {uniform: [10, 20]}
      away: {fixed: 15}
links:                           # one way each; delay and barriers default to 0
  - from: dispatch
    to: ambulance
    delay: {exponential: 2}
    barriers: {conceptual: 0.04, technological: 0.06}
  - from: ambulance
    to: hospital
    delay: {fixed: 3}
    barriers: {organisational: 0.05}
missions:
  rescue:
    rate: 0.2
    deadline: 25
    steps:
      - {at: dispatch, time: {exponential: 1.5}}
      - {at: ambulance, time: {uniform: [4, 10]}}
      - {at: hospital, time: {exponential: 3}}
  clinic:
    own: true                    # the subsystem's own mission: one step
    rate: 0.25
    deadline: 15
    steps:
      - {at: hospital, time: {exponential: 3}}
