"""The scikit-learn estimators. Import them from `sapwood`."""
