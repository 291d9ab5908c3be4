# A lift: two Interpreted Sequential Machines that share a blackboard.
name: lift
schedule: synchronous            # the default; or interleaved
events: [call]                   # pulses; `tick` is built in
inputs:                          # levels, set from outside; declared like any variable
  blocked: false
  wanted: {range: [0, 2], initial: 0}
blackboard:                      # a variable is a boolean or a bounded integer
  floor: {range: [0, 2], initial: 0}
  goal: {range: [0, 2], initial: 0}
machines:
  cabin:
    states: [idle, leaving, moving]
    initial: idle
    final: [idle]                # where it may rest for ever
    transitions:
      - {name: accept, from: idle, to: leaving, event: call, when: wanted != floor, do: {goal: wanted}}
      - {from: leaving, to: moving, when: door.closed}
      - {from: moving, to: idle, when: floor == goal}
      - {from: moving, to: moving, event: tick, do: {floor: floor + 1 if goal > floor else floor - 1}}
  door:
    states: [open, closed]
    initial: open
    data:
      waited: {range: [0, 2], initial: 0}
    transitions:
      - {from: open, to: closed, when: cabin.leaving and waited == 2 and not blocked, do: {waited: 0}}
      - {from: open, to: open, event: tick, when: waited < 2, do: {waited: waited + 1}}
      - {from: closed, to: open, when: cabin.idle}
properties:
  shut_when_moving: {always: not (cabin.moving and door.open)}
  top_floor: {reachable: floor == 2 and door.open}
  served: {ltl: G(not cabin.leaving or F(cabin.idle))}
