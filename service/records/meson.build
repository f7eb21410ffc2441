subdir('duplicates')
subdir('kinds')
subdir('ledger')
subdir('merge')
subdir('read')
subdir('write')

core_sources += files(
  'answers.c',
  'extras.c',
  'forms.c',
  'kind.c',
  'methods.c',
  'record.c',
)
