"""The screens of agents and language models."""

from apps.backoffice.screens.connections import agents, language_models

__all__ = ["agents", "language_models"]
