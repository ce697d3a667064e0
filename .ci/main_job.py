"""Prints a hash of some models, by which to compare two builds."""

import hashlib
import pickle

from sklearn.datasets import make_classification

import sapwood

X, y = make_classification(20_000, n_informative=8, n_classes=3, random_state=0)
learners = [sapwood.C45Classifier(), sapwood.RandomForestClassifier(4, random_state=0)]
print(hashlib.sha256(pickle.dumps([learner.fit(X, y).model_ for learner in learners])).hexdigest())
