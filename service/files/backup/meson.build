core_sources += files(
  'account.c',
  'backup.c',
  'line.c',
  'methods.c',
  'relink.c',
  'restore.c',
)
