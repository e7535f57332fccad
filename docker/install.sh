#!/bin/sh
# Install the project, from the clone in the current folder, into the Python that $PYTHON runs.
#     docker/install.sh train    only what training needs
#     docker/install.sh main     Isaac Lab too, unless that Python has it already
set -eu

python=$($PYTHON -c 'import sys; print(sys.executable)' | tail -n 1)
$PYTHON -m pip install --quiet --no-cache-dir "$(grep '^uv==' requirements/main.txt)"
if [ "$1" = main ] && $PYTHON -m pip show --quiet isaaclab 2>/dev/null; then
    $PYTHON -m pip install --no-cache-dir .
else
    $PYTHON -m uv pip install --no-config --python "$python" --no-deps --requirements "requirements/$1.txt" .
fi
