# @package _global_
_target_: simcap.experiments.SampleWise
_description_: Three blocks of features, each far weaker than the last, give three peaks in n.
covariance: spectrum
spectrum: [1.0e+8, 1.0e+4, 1]
alignment: -1
n_features: 75
noise_var: 10
replicates: 100
