dimensions: [1, 2]
alphas: [0.5]
samples: 10
steps: 20
