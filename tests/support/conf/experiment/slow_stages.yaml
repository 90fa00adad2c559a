# @package _global_
_target_: toys.SlowStages
