"""Models learned from measurements: fuzzy systems, plants, controllers and ensembles."""
