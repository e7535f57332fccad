"""What a task is: objects, distributions and success."""
