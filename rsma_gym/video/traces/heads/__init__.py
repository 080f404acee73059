"""From the text of a head-movement file to viewings."""
