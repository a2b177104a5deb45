"""Batched web search and page reading for Hermes Agent."""
