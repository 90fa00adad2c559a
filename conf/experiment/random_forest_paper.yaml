# @package _global_
_target_: simcap.experiments.RandomForest
_description_: Belkin et al.'s forests on 10,000 MNIST images, up to 2,000 leaves and 20 trees.
dataset: mnist
n_train: 10000
leaves: [10, 20, 50, 100, 200, 500, 1000, 1500, 2000]
trees: [1, 2, 3, 5, 10, 20]
replicates: 5
checkpoint_seconds: 60
