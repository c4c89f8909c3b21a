"""Recording a run: from the drivers' reports to its metrics, tables and summary."""
