"""The cpgen command: one module per subcommand, each importing its work lazily."""
