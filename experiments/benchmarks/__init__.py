"""The measurements of `windward bench`, a module for each topic. See docs/benchmarks.md."""

GROUPS = {
    "vector": "simulation",
    "single": "simulation",
    "training": "learning",
    "learner": "learning",
    "onboard": "onboard",
    "workers": "workers",
    "start-up": "waits",
    "scaling": "scaling",
    "memory": "scaling",
    "learning-time": "waits",
}
"""Each group of rows, and the module that has a function of its name."""
IN_QUICK_RUN = ("vector", "single", "training", "learner", "onboard")
ONLY_ON_REQUEST = ("learning-time",)
