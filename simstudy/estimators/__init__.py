"""scikit-learn selectors."""

from simstudy.estimators.best_first import BestFirstSelector
from simstudy.estimators.sequential import SequentialFeatureSelector
from simstudy.estimators.subset import SubsetSelector

__all__ = ["BestFirstSelector", "SequentialFeatureSelector", "SubsetSelector"]
