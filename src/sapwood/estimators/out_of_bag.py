"""Where the pickles of 0.1.0 look for this class."""

from ..training.out_of_bag import TrainingRows as TrainingRows
