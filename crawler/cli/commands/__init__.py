"""One `do_<name>` function for each job of the `crawler` command."""
