"""Recording and viewing in a browser, and the report."""
