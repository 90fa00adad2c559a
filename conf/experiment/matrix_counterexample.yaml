# @package _global_
_target_: simcap.experiments.MatrixFactorization
_description_: A 2 × 2 completion in which descent drives every norm to infinity.
task: counterexample
size: 2
n_train: 3
depths: [3]
init_scales: [0.008]
lr: 0.003
steps: 1000000
