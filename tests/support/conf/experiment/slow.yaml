# @package _global_
_target_: toys.Slow
