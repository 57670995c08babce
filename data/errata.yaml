# Corrections to published items. `evalstrata errata` adds them; the next draft takes them in.
format: 1
errata: []
