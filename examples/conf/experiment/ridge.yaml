# @package _global_
_target_: ridge.Ridge
