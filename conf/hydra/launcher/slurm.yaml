# A Slurm array with one task per job. Set any field as hydra.launcher.partition=gpu.
defaults:
  - submitit_slurm

timeout_min: 240
cpus_per_task: 4
mem_gb: 16
gres: gpu:1
array_parallelism: 64
# A job that is pre-empted or runs out of time is requeued, and resumes from its checkpoint.
max_num_timeout: 20
signal_delay_s: 60
additional_parameters:
  requeue: true
