"""What can be said of predictions with an audit: accuracy, thresholds, shares and changes."""
