# Reviewers' moves, drops and corrections. `evalstrata decide` adds them.
format: 1
decisions: []
