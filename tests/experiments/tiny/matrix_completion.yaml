size: 3
rank: 1
n_train: 6
depths: [2]
init_scales: [0.01, 0.1]
steps: 20
records: 4
