subdir('backup')
subdir('export')
subdir('import')
