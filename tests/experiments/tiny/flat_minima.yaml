n_train: 200
n_test: 50
hidden: [4]
noise_scales: [0.5, 2]
max_epochs: 3
passes: 2
