"""A scripted model and an offline Hermes home, for the demo, the conformance check and the tests."""
