"""Objects that several tasks share."""
