"""Memory, random numbers, sorting, vector loops and threads: nothing here knows of trees."""
