name: binomial_intervals
description: Coverage and width of three 95% intervals for a proportion
seed: 8
replications: {min: 1000, max: 50000, mcse: {coverage: 0.003}}   # each cell runs until it is this precise

grid:
  n: [10, 25, 50, 100, 250]
  truth: [0.02, 0.1, 0.5]

generate: study.py:draw
methods: [study.py:wald, study.py:wilson, study.py:clopper_pearson]
reference: wilson

measures: [coverage, width, rmse]
