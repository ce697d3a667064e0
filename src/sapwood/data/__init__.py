"""From a user's table or file to coded columns."""
