#!/bin/sh
# Put llama.cpp and SmolLM2-135M-Instruct in .venv-llama (about 1.2 GB). Needs micromamba.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
folder="$here/../../.venv-llama"

if [ ! -x "$folder/server/bin/llama-server" ]; then
    micromamba create --yes --prefix "$folder/server" --channel conda-forge 'llama.cpp=9222=cpu*'
fi
if [ ! -f "$folder/smollm2.gguf" ]; then
    "${PYTHON:-python3}" -m venv "$folder/python"
    "$folder/python/bin/pip" install --quiet gguf huggingface_hub ml_dtypes safetensors
    "$folder/python/bin/python" "$here/smollm_to_gguf.py" "$folder/smollm2.gguf"
fi
