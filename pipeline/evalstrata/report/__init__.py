"""The HTML report and the figures that DVC shows."""
