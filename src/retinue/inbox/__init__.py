"""What needs the person: filling the inbox, and telling them when they are away."""
