"""Stable-Baselines3's PPO with its two hot loops compiled. Start reading at `model.py`."""
