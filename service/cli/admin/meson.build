core_sources += files(
  'gc.c',
  'keys.c',
  'migrate.c',
  'recover.c',
  'reseal.c',
  'storage.c',
  'token.c',
)
