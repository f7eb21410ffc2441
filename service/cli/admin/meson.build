core_sources += files(
  'gc.c',
  'keys.c',
  'migrate.c',
  'reseal.c',
  'storage.c',
  'token.c',
)
