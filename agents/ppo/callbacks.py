"""Which callbacks can do without the data of each step, and so allow compiled rollouts."""

from stable_baselines3.common import callbacks as sb3
from stable_baselines3.common.callbacks import BaseCallback


class RolloutCallback(BaseCallback):
    """A callback that acts between rollouts: override `_on_rollout_start` or `_on_rollout_end`."""

    def _on_step(self) -> bool:
        return True


# These count steps and look at the weights, which stay the same through a rollout.
_COUNTERS = (
    sb3.CheckpointCallback,
    sb3.EvalCallback,
    sb3.EveryNTimesteps,
    sb3.ProgressBarCallback,
    sb3.StopTrainingOnNoModelImprovement,
    sb3.StopTrainingOnRewardThreshold,
)


def step_watchers(callback: BaseCallback | None) -> list[BaseCallback]:
    """List the callbacks in this tree that do something at each step."""
    if callback is None or type(callback)._on_step is RolloutCallback._on_step:
        return []
    if type(callback) is sb3.ConvertCallback and callback.callback is None:
        return []
    if type(callback) is sb3.CallbackList:
        return [watcher for child in callback.callbacks for watcher in step_watchers(child)]
    if type(callback) in _COUNTERS:
        children = (getattr(callback, name, None) for name in ("callback", "callback_on_new_best"))
        return [callback, *(watcher for child in children for watcher in step_watchers(child))]
    return [callback]


def only_counts_steps(callback: BaseCallback) -> bool:
    """Whether it acts the same if told of a rollout's steps after they have all been flown."""
    if type(callback) is sb3.EvalCallback and callback.eval_env is callback.training_env:
        return False
    return type(callback) in _COUNTERS
