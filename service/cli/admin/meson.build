core_sources += files(
  'gc.c',
  'init.c',
  'init_database.c',
  'keys.c',
  'migrate.c',
  'recover.c',
  'reseal.c',
  'storage.c',
  'token.c',
)
