core_sources += files(
  'db.c',
  'migrate.c',
  'pool.c',
  'schema.c',
  'session.c',
  'values.c',
  'watch.c',
)
