"""From the text of a throughput file to a link trace."""
