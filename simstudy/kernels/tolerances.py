"""The one rank tolerance and the one tie rule."""

# A column is aliased when others leave less than 1e-7 of its length, as in R's lm. This is the square.
ALIASED = 1e-14

# A candidate displaces an earlier one only when it is better by this relative margin.
TIE = 1e-10
