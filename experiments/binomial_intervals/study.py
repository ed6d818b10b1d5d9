"""Three intervals for a proportion. Their exact coverage is a sum over the binomial distribution."""

from math import sqrt

from scipy.special import betaincinv

Z = 1.959964


def draw(rng, n, truth):
    return int(rng.binomial(n, truth))


def wald(data, n):
    share = data / n
    reach = Z * sqrt(share * (1 - share) / n)
    return {"estimate": share, "lower": share - reach, "upper": share + reach}


def wilson(data, n):
    centre = (data + Z**2 / 2) / (n + Z**2)
    reach = Z * sqrt(data * (n - data) / n + Z**2 / 4) / (n + Z**2)
    return {"estimate": centre, "lower": centre - reach, "upper": centre + reach}


def clopper_pearson(data, n):
    lower = betaincinv(data, n - data + 1, 0.025) if data else 0.0
    upper = betaincinv(data + 1, n - data, 0.975) if data < n else 1.0
    return {"estimate": data / n, "lower": lower, "upper": upper}
