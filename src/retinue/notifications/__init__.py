"""Telling the person, where they are, what needs them and which results they have not seen."""
