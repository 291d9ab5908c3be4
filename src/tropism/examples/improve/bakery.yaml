# Present scores, from 0 (worst) to 1 (best).
criteria: {taste: 0.7, freshness: 0.4, waiting: 0.3, waste: 0.5}

capacity:
  importances: {taste: 0.3, freshness: 0.3, waiting: 0.25, waste: 0.15}
  # Above 0: both are needed. Below 0: either will do.
  interactions: {"taste,freshness": 0.2, "waiting,waste": -0.1}

# Degrees of belief, above 0 and up to 1, that an action helps or harms a criterion.
actions:
  second bake: {cost: 4, supports: {freshness: 0.9}, distracts: {waste: 0.6}}
  small batches: {cost: 3, supports: {freshness: 0.6, waste: 0.7}, distracts: {waiting: 0.4}}
  second till: {cost: 5, supports: {waiting: 0.95}}
  orders ahead: {cost: 2, supports: {waiting: 0.7, waste: 0.5}}
  long proof: {cost: 2, supports: {taste: 0.8}}

exclusive: [[second bake, small batches]]
budget: 9
attitude: pessimistic
