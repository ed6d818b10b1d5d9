"""A validated problem in, a selection out. `select` is the entry; `tuning` is what resampling repeats."""
