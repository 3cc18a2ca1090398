"""Learners with known structure: many fits at once, the best mask, and an upper end."""

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from genbound._estimators import regions, scheme, stump
from genbound._estimators.sgd import ProjectedSGDClassifier, ProjectedSGDRegressor
from genbound._families import counting, logistic, neighbours, ridge, sgd, stumps
from genbound._families.structure import HALFSPACES, register_family
from genbound._families.trees.family import ShallowTrees, Trees

for family, kinds in {
    counting.Halfspaces: HALFSPACES,
    counting.Compression: [scheme.CompressionScheme, regions.MinimaxTube, regions.BoundingBox],
    neighbours.Neighbours: [KNeighborsClassifier],
    ridge.RidgeRegression: [Ridge],
    logistic.Logistic: [LogisticRegression],
    sgd.ProjectedSGD: [ProjectedSGDClassifier, ProjectedSGDRegressor],
    ShallowTrees: [DecisionTreeClassifier],
    Trees: [
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    ],
    stumps.Stumps: [stump.DecisionStump],
}.items():
    for kind in kinds:
        register_family(kind, family)
