"""Days, zones and a schedule's ticks."""
