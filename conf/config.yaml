# An experiment's keys and their defaults are declared on its class; `--help` lists them.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# simcap names and writes the job folders itself, so that a job is found again by its keys.
hydra:
  output_subdir: null
  job:
    name: simcap
    chdir: false
  sweep:
    subdir: .
