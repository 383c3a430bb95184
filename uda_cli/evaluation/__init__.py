"""What is done with a finished run: predictions, scores and pictures."""
