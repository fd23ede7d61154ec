"""The commands that stream a table into a file, and go on where an earlier run stopped."""
