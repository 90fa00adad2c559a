# @package _global_
_target_: simcap.experiments.RandomFeatures
_description_: Belkin et al.'s Fourier features of 10,000 MNIST images, up to 60,000 columns.
dataset: mnist
n_train: 10000
bandwidth: 5
features: [200, 500, 1000, 2000, 4000, 6000, 8000, 9000, 9500, 10000, 10500, 11000, 12000, 15000, 20000, 30000, 40000, 60000]
replicates: 1
checkpoint_seconds: 60
