"""Long runs against real releases, models and operators."""
