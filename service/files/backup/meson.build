core_sources += files(
  'account.c',
  'backup.c',
  'relink.c',
  'restore.c',
)
