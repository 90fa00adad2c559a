# @package _global_
_target_: simcap.experiments.LogisticMargin
_description_: Where no line separates the classes, descent on the logistic loss follows a ray.
points: overlapping
