"""Recording a process that testcarve did not start: here, or on another machine."""
