"""The learned classifier. It only suggests, and it is the only package that needs scikit-learn."""

from classifiers.learned.examples import Example
from classifiers.learned.model import Guess, Model

__all__ = ["Example", "Guess", "Model"]
