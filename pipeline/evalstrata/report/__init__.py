"""What a build found, as a page, as metrics and plots for DVC, and as a few closing lines."""
