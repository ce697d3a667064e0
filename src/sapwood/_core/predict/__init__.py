"""Takes rows down finished trees."""
