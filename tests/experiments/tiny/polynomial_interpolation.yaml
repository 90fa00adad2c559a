n_train: 3
max_degree: 4
shown_degrees: [1]
steps: 8
records: 4
