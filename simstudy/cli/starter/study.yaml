description: Coverage of z and t intervals for the mean of skewed data
seed: 1
replications: 2000         # raise it later; only the new replicates are computed

generate: study.py:draw
methods:                   # every method sees the same data sets
  z: study.py:z_interval
  t: study.py:t_interval

grid:                      # every combination is a cell
  n: [10, 50]
  skew: [0.5, 2]

measures: [bias, coverage, width]
