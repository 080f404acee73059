"""The `rsma-gym` command, with a file for each subcommand."""
