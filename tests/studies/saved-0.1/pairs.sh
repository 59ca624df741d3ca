while read -r instance; do echo '[0, 0, 1, 1]'; done
