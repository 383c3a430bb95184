"""One thin module per command. Heavy imports wait until the settings have passed."""
