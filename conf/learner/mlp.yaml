_target_: simcap.learners.MLP
