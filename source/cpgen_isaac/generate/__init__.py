"""From scenes to kept demos: search, execution, the keep rule and the wave loop."""
