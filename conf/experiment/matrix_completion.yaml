# @package _global_
_target_: simcap.experiments.MatrixFactorization
_description_: Deep matrix factorisation that sees some of a low-rank matrix's entries.
task: completion
n_train: 110
