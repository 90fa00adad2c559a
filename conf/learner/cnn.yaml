_target_: simcap.learners.CNN
