"""Adapters, rewards and endings, one package for each robot family."""
