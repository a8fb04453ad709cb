# shellcheck shell=bash
# Files that NumPy, SciPy and pandas write are read right, and they read what plinalg writes.
source "$(dirname "$0")/../support/script.sh"
/usr/bin/python3 -c 'import pandas, scipy' 2>/dev/null || skip "it needs pandas and SciPy"
PATH=$BUILD/bin:$PATH /usr/bin/python3 -B "$SOURCE/tests/io/python_files.py"
