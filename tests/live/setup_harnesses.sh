#!/usr/bin/env bash
# Install the real harnesses. None gets evalstrata: an export must run without it.
set -euo pipefail
cd "$(dirname "$0")/../.."

install() {
    local venv=$1
    shift
    [ -e "$venv/.ready" ] && return
    "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/pip" install --quiet torch==2.13.0
    "$venv/bin/pip" install --quiet "$@"
    touch "$venv/.ready"
}

install .venv-harnesses 'lm-eval[api]==0.4.13' inspect-ai==0.3.299 openai datasets mlcroissant \
    lighteval==0.13.0 'xxhash<4'
# The command line of Lighteval 0.13 needs the internet to start, so 0.10 is run as well.
install .venv-lighteval-0.10 lighteval==0.10.0 'xxhash<4' 'transformers<5' 'datasets<4' 'pyarrow<21'
