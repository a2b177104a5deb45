"""What needs the owner: filling the inbox, and telling them when they are away."""
