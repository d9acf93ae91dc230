"""The classifiers: serving, training and evaluation."""
