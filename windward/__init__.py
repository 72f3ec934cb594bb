"""Windward takes a quadrotor controller from training in wind to a safe flight."""

import gymnasium

__version__ = "0.1.0"

for _task in ("Altitude", "Attitude"):
    gymnasium.register(
        f"windward/{_task}-v0",
        entry_point=f"windward.agents.environments:make_{_task.lower()}_env",
        vector_entry_point=f"windward.agents.environments:make_{_task.lower()}_vector_env",
    )
