# Enhanced functional flow block diagrams: a metamodel, and one machine for each concept that evolves.
# A construct starts once those that it comes `after` have finished, which are parts of the same block.
# A block that is `clearing` puts its parts back to sleep, so that they can run again.
name: effbd
metamodel: effbd.ecore
schedule: interleaved
behaviours:
  Diagram:
    states: [running, finished]
    final: [finished]
    transitions:
      - {from: running, to: finished, when: all(c.finished for c in Construct if c.parent is None)}

  Function:                      # takes its input items and resources, and gives its output items
    states: [sleeping, authorised, executing, suspended, finished]
    final: [sleeping, finished]
    transitions:
      - from: sleeping
        to: authorised
        when: &may_start >
          all(c.finished for c in self.after)
          and (self.parent is None or self.parent.running)
          and (self.parent not in Or or all(c.sleeping for c in self.parent.parts))
      - from: authorised
        to: executing
        when: >
          all(i.stock > 0 for i in self.inputs)
          and all(c.working for c in self.component)
          and all(r.used + self.demand <= r.capacity for r in self.resource)
        do:
          i.stock for i in self.inputs: i.stock - 1
          r.used for r in self.resource: r.used + self.demand
      - from: executing
        to: finished
        when: all(c.working for c in self.component)
        do:
          i.stock for i in self.outputs: i.stock + 1
          r.used for r in self.resource: r.used - self.demand
      - {from: executing, to: suspended, when: any(c.broken for c in self.component)}
      - {from: suspended, to: executing, when: all(c.working for c in self.component)}
      - &reset {from: finished, to: sleeping, when: self.parent is not None and self.parent.clearing}

  And:                           # runs all its parts
    states: &block [sleeping, running, clearing, finished]
    final: [sleeping, finished]
    transitions:
      - &start {from: sleeping, to: running, when: *may_start}
      - &join {from: running, to: clearing, when: all(c.finished for c in self.parts)}
      - &end {from: clearing, to: finished, when: all(c.sleeping for c in self.parts)}
      - *reset

  Or:                            # runs any one of its parts
    states: *block
    final: [sleeping, finished]
    transitions:
      - *start
      - {from: running, to: clearing, when: any(c.finished for c in self.parts)}
      - *end
      - *reset

  Iteration:                     # runs its parts `count` times
    states: *block
    final: [sleeping, finished]
    data:
      rounds: {range: [0, self.count]}
    transitions:
      - {from: sleeping, to: clearing, when: *may_start}
      - from: clearing
        to: running
        when: rounds < self.count and all(c.sleeping for c in self.parts)
        do: {rounds: rounds + 1}
      - *join
      - from: clearing
        to: finished
        when: rounds == self.count and all(c.sleeping for c in self.parts)
        do: {rounds: 0}
      - *reset

  Loop:                          # runs its parts again and again, up to a round that meets an Exit
    states: *block
    final: [sleeping, finished]
    data:
      leaving: false
    transitions:
      - *start
      - *join
      - {from: clearing, to: running, when: not leaving and all(c.sleeping for c in self.parts)}
      - from: clearing
        to: finished
        when: leaving and all(c.sleeping for c in self.parts)
        do: {leaving: false}
      - *reset

  Exit:
    states: [sleeping, finished]
    final: [sleeping, finished]
    transitions:
      - {from: sleeping, to: finished, when: *may_start, do: {self.loop.leaving: true}}
      - *reset

  Item:                          # more than `capacity` of it breaks in_range
    states: [ready]
    final: [ready]
    data:
      stock: {range: [0, self.capacity], initial: self.initial}

  Resource:
    states: [ready]
    final: [ready]
    data:
      used: {range: [0, self.capacity]}

  Component:
    states: [working, broken]
    final: [working]
    transitions:
      - {from: working, to: broken, when: self.fragile}
      - {from: broken, to: working}

properties:
  can_end: {for: Diagram, reachable: self.finished}
  every_function_can_run: {for: Function, reachable: self.executing}
  never_on_broken:
    for: Function
    always: not (self.executing and any(c.broken for c in self.component))
