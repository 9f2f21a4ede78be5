"""MLflow: where runs go, what they hold, and the UI that shows them."""
