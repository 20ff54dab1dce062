# The chart values that --debug adds, after all the others.
debugEnv: true
