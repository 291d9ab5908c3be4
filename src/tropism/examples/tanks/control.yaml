# Hold the lower tank's level, in V, with the pump. Times are in the log's unit.
outputs:
  y: {setpoint: [[0, 5], [800, 7.5], [1800, 4]], max: 9}
inputs:
  u: {min: 0, max: 6, max_move: 0.5, move_cost: 1}
duration: 3000
