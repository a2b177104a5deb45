"""Real Hermes in a throwaway home, with a scripted model."""
