"""What the agents of the radio families share."""
