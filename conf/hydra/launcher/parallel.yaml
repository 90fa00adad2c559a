# Jobs side by side on this machine. Each worker gets its own cores, and a GPU or a share of one.
defaults:
  - joblib

# -1 is one worker per GPU, or per core if there is no GPU.
n_jobs: -1
batch_size: 1
