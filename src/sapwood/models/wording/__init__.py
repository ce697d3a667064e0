"""A tree put for people: as text, as rules, as the reasons for a prediction, and as a picture."""
